//! The bearer token.

use subtle::ConstantTimeEq;

use crate::small_file::read_secret;

const MAX_BYTES: usize = 1024;

/// It has no `Debug`, so that nothing can print it.
#[derive(Clone)]
pub struct Token(String);

impl Token {
    /// No error quotes the token.
    pub fn read(path: &str) -> Result<Self, String> {
        match read_secret(path)?.trim_ascii() {
            "" => Err(format!("{path} is empty")),
            secret if secret.len() > MAX_BYTES => Err(format!("{path} is longer than {MAX_BYTES} bytes")),
            secret if secret.bytes().all(|byte| byte.is_ascii_graphic()) => Ok(Self(secret.into())),
            _ => Err(format!(
                "{path} must hold one line of ASCII without spaces, as `openssl rand -hex 32` writes"
            )),
        }
    }

    /// Whether this value of an `Authorization` header carries the token.
    pub fn admits(&self, authorization: &[u8]) -> bool {
        const SCHEME: &[u8] = b"Bearer ";
        authorization.split_at_checked(SCHEME.len()).is_some_and(|(scheme, secret)| {
            scheme.eq_ignore_ascii_case(SCHEME) && secret.trim_ascii().ct_eq(self.0.as_bytes()).into()
        })
    }
}

#[test]
fn a_token_file_may_end_in_a_newline_and_is_never_quoted() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let read = |content: &str| {
        std::fs::write(&file, content).unwrap();
        Token::read(file.path().to_str().unwrap()).map(|token| token.admits(b"Bearer sesame"))
    };
    assert_eq!([read("sesame\r\n"), read(&"x".repeat(MAX_BYTES))], [Ok(true), Ok(false)]);
    assert!(read(" \n").unwrap_err().ends_with("is empty"));
    assert!(!read("open sesame").unwrap_err().contains("sesame"));
    assert!(read(&"x".repeat(MAX_BYTES + 1)).unwrap_err().contains("longer"));
}
