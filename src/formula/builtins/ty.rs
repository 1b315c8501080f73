//! The types of the language.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Type {
    Double,
    Vector,
    String,
    Timestamp,
    Interval,
    /// The run stops or fails before this has a value, so it goes with any type.
    Never,
}

impl Type {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Type::Double => "double",
            Type::Vector => "doubleVec",
            Type::String => "string",
            Type::Timestamp => "timestamp",
            Type::Interval => "timeinterval",
            Type::Never => "nothing",
        }
    }
}
