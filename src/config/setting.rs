//! How a setting is declared.

/// A setting, as help and flags present it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Setting {
    /// The flag without its dashes, which is also the key in a configuration file.
    pub name: &'static str,
    /// What help calls its value. None for a switch, whose value is `true` or `false`.
    pub value: Option<&'static str>,
    /// What it means.
    pub help: &'static str,
    /// The value that it has when none is given.
    pub default: Option<&'static str>,
    /// The heading under which help lists it.
    pub group: &'static str,
    /// Whether it may be given several times.
    pub repeats: bool,
    /// Whether it picks what one run does, and so has no variable and no key in a file.
    pub is_flag_only: bool,
}

/// A heading of help.
pub struct Group(pub &'static str);

impl Group {
    pub(super) const fn switch(&self, name: &'static str, help: &'static str) -> Setting {
        Setting { name, value: None, help, default: None, group: self.0, repeats: false, is_flag_only: false }
    }

    pub(super) const fn option(&self, name: &'static str, value: &'static str, help: &'static str) -> Setting {
        Setting { value: Some(value), ..self.switch(name, help) }
    }
}

impl Setting {
    pub(super) const fn or(self, default: &'static str) -> Self {
        Self { default: Some(default), ..self }
    }

    pub(super) const fn repeated(self) -> Self {
        Self { repeats: true, ..self }
    }

    pub(super) const fn flag_only(self) -> Self {
        Self { is_flag_only: true, ..self }
    }
}
