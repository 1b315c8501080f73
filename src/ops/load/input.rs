//! A named text.

use std::path::PathBuf;

use crate::input::InputError;
use crate::ops::error::Error;

#[derive(Clone, Debug)]
pub struct Input {
    /// What messages call it.
    pub name: String,
    /// Where it lies, if it is a file.
    pub path: Option<PathBuf>,
    /// Or the message that it could not be read, which is given when its turn comes.
    pub text: Result<String, String>,
}

impl Input {
    /// A text that is no file.
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Self {
        Self { name: name.into(), path: None, text: Ok(text.into()) }
    }

    pub(in crate::ops) fn parse<T>(&self, reader: impl FnOnce(&str) -> Result<T, InputError>) -> Result<T, Error> {
        let text = self.text.as_ref().map_err(Error::usage)?;
        reader(text).map_err(|error| Error::input(&self.name, &error))
    }
}
