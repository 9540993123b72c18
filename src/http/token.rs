//! The bearer token.

use std::fmt;

use subtle::ConstantTimeEq;

#[derive(Clone)]
pub struct Token(Vec<u8>);

impl Token {
    pub const MAX_BYTES: usize = 1024;

    /// The error completes a sentence about the token's file, and never quotes the token.
    pub fn new(secret: &[u8]) -> Result<Self, String> {
        if secret.is_empty() {
            Err("is empty".into())
        } else if secret.len() > Self::MAX_BYTES {
            Err(format!("is longer than {} bytes", Self::MAX_BYTES))
        } else if !secret.iter().all(u8::is_ascii_graphic) {
            Err("must hold one line of ASCII without spaces, as `openssl rand -hex 32` writes".into())
        } else {
            Ok(Self(secret.into()))
        }
    }

    /// Whether this value of an `Authorization` header carries the token.
    pub fn admits(&self, authorization: &[u8]) -> bool {
        const SCHEME: &[u8] = b"Bearer ";
        authorization.split_at_checked(SCHEME.len()).is_some_and(|(scheme, secret)| {
            scheme.eq_ignore_ascii_case(SCHEME) && secret.trim_ascii().ct_eq(&self.0).into()
        })
    }
}

impl fmt::Debug for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Token(..)")
    }
}
