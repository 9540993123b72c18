//! Enums whose variants have names in metrics, results and messages.

/// Declares the enum, with `ALL` and `name`. `variant as usize` is a variant's place in `ALL`.
macro_rules! named_enum {
    ($(#[$meta:meta])* pub enum $enum:ident { $($(#[$doc:meta])* $variant:ident = $name:literal,)+ }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $enum { $($(#[$doc])* $variant),+ }

        impl $enum {
            #[allow(dead_code, reason = "not every enum is listed")]
            pub const ALL: [Self; [$($name),+].len()] = [$(Self::$variant),+];

            pub fn name(self) -> &'static str {
                [$($name),+][self as usize]
            }
        }
    };
}
pub(crate) use named_enum;
