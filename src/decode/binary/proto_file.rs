//! Compiles `.proto` text, without `protoc`.

use std::sync::LazyLock;

use prost_reflect::prost_types::field_descriptor_proto::Type;
use prost_reflect::prost_types::{DescriptorProto, EnumDescriptorProto, FileDescriptorProto};
use prost_reflect::{FileDescriptor, MessageDescriptor};
use protox::file::{File, FileResolver, GoogleFileResolver};
use regex::Regex;

/// Confluent's registry has these built in, so no reference leads to them. No view needs their types.
const UNLISTED_IMPORTS: [&str; 2] = ["confluent/", "google/type/"];
const UNLISTED_PACKAGES: [&str; 2] = ["confluent.type.", "google.type."];
/// The parser recurses for each level.
const MAX_BRACE_DEPTH: i32 = 64;
/// Captures a file's leading comments, and the edition that its first statement names.
static EDITION: LazyLock<Regex> = LazyLock::new(|| {
    let comments = r"(?:\s|//[^\n]*\n|/\*(?s:.*?)\*/)*";
    Regex::new(&format!(r#"\A({comments})edition\s*=\s*["'](\w+)["']"#)).expect("a valid pattern")
});

#[derive(Debug)]
pub struct ProtoFile {
    file: FileDescriptor,
    /// Message indexes count the messages that the text declares, which a `map<>` field's entry is not.
    declares_map_entries: bool,
}

impl ProtoFile {
    /// `read` gives the text of a file by the name that it is imported under.
    pub fn compile(name: &str, read: impl Fn(&str) -> Option<String> + 'static) -> Result<Self, String> {
        let declares_map_entries = read(name).is_some_and(|text| text.contains("map_entry"));
        let mut compiler = protox::Compiler::with_file_resolver(Resolver(read));
        // Its `Debug` leads with the file and line.
        compiler.open_file(name).map_err(|error| format!("{error:?}"))?;
        let file =
            compiler.descriptor_pool().get_file_by_name(name).ok_or("the file is not in its own pool")?;
        Ok(Self { file, declares_map_entries })
    }

    pub fn message_at(&self, indexes: &[usize]) -> Option<MessageDescriptor> {
        let (&first, nested) = indexes.split_first()?;
        let is_declared = |child: &MessageDescriptor| self.declares_map_entries || !child.is_map_entry();
        let child = |of: MessageDescriptor, &index| of.child_messages().filter(is_declared).nth(index);
        nested.iter().try_fold(self.file.messages().nth(first)?, child)
    }

    /// The message with this name, with or without its package; or the file's only one.
    pub fn message_named(&self, name: Option<&str>) -> Result<MessageDescriptor, String> {
        let names = Vec::from_iter(self.file.messages().map(|message| message.full_name().to_owned()));
        let find = |name: &str| self.file.parent_pool().get_message_by_name(name);
        let found = match (name, &names[..]) {
            (Some(name), _) => find(name).or_else(|| find(&format!("{}.{name}", self.file.package_name()))),
            (None, [only]) => find(only),
            (None, _) => None,
        };
        found.ok_or_else(|| match &names[..] {
            [] => "the schema file declares no message".to_owned(),
            names => format!("name the records' type, one of {}", names.join(", ")),
        })
    }
}

struct Resolver<R>(R);

impl<R: Fn(&str) -> Option<String>> FileResolver for Resolver<R> {
    fn open_file(&self, name: &str) -> Result<File, protox::Error> {
        if let Ok(well_known) = GoogleFileResolver::new().open_file(name) {
            return Ok(well_known);
        }
        if UNLISTED_IMPORTS.iter().any(|prefix| name.starts_with(prefix)) {
            return File::from_source(name, "");
        }
        let text = self.0(name).ok_or_else(|| protox::Error::file_not_found(name))?;
        let deeper = |depth: i32, byte| (depth + i32::from(byte == b'{') - i32::from(byte == b'}')).max(0);
        let within_limit = |depth, byte| Some(deeper(depth, byte)).filter(|&depth| depth <= MAX_BRACE_DEPTH);
        if text.bytes().try_fold(0, within_limit).is_none() {
            return Err(protox::Error::new(format!("{name} nests deeper than {MAX_BRACE_DEPTH} levels")));
        }
        let mut file = parse(name, text.trim_start_matches('\u{feff}'))?;
        (file.options, file.service) = Default::default();
        simplify(&mut file.message_type, &mut file.enum_type);
        Ok(file.into())
    }
}

/// `protox` knows no editions. Their fields are spelt as in proto3 and behave as in proto2, so a file is
/// parsed as the one and compiled as the other. Only delimited encoding changes a record's bytes.
fn parse(name: &str, text: &str) -> Result<FileDescriptorProto, protox::Error> {
    let parse = |text: &str| File::from_source(name, text).map(|file| file.file_descriptor_proto().clone());
    let Some(found) = EDITION.captures(text) else { return parse(text) };
    let (start, [before, edition]) = found.extract();
    let unsupported =
        |what: &str| protox::Error::new(format!("{name} is in Protobuf edition {edition}, {what}"));
    if !matches!(edition, "2023" | "2024") {
        return Err(unsupported("which is not supported"));
    }
    if text.contains("message_encoding") && text.contains("DELIMITED") {
        return Err(unsupported("whose message_encoding = DELIMITED is not supported"));
    }
    let as_proto3 = [before, r#"syntax = "proto3""#, &text[start.len()..]].concat();
    let file = parse(&as_proto3).map_err(|error| {
        unsupported(&format!("of which only what proto3 can say is supported: {error:?}"))
    })?;
    Ok(FileDescriptorProto { syntax: None, ..file })
}

/// Leaves out an edition's features, and what may depend on an unlisted import: custom options, and the
/// insides of its types.
fn simplify(messages: &mut [DescriptorProto], enums: &mut [EnumDescriptorProto]) {
    let of_messages =
        messages.iter_mut().flat_map(|it| &mut it.options).map(|it| &mut it.uninterpreted_option);
    let of_enums = enums.iter_mut().flat_map(|it| &mut it.options).map(|it| &mut it.uninterpreted_option);
    for options in of_messages.chain(of_enums) {
        options.retain(|it| !it.name.iter().any(|part| part.is_extension || part.name_part == "features"));
    }
    enums.iter_mut().flat_map(|choices| &mut choices.value).for_each(|value| value.options = None);
    for message in messages {
        message.oneof_decl.iter_mut().for_each(|oneof| oneof.options = None);
        for field in &mut message.field {
            // The JSON names of `user_id` and `userId` would collide, and nothing here uses them.
            (field.options, field.json_name) = (None, field.name.clone());
            let name = field.type_name().trim_start_matches('.');
            if let Some(name) = UNLISTED_PACKAGES.iter().find_map(|package| name.strip_prefix(package)) {
                let is_enum = matches!(name, "DayOfWeek" | "Month" | "CalendarPeriod");
                field.type_name = None;
                field.set_type(if is_enum { Type::Int32 } else { Type::Bytes });
            }
        }
        simplify(&mut message.nested_type, &mut message.enum_type);
    }
}
