//! Notices that a person has renamed or moved a table, so that one log never serves two tables, nor two logs one.

use std::collections::BTreeSet;

use super::{Table, TableContext};
use crate::commit_log::Action;
use crate::error::{Error, ErrorKind, Result};
use crate::model::{Location, TableName};
use crate::quoting::shell_word;

pub const TABLE_ID_PROPERTY: &str = "beekeep.table.id";
/// Written together with the columns. A lower one than the log's shows that a slow run has put old columns back.
pub(super) const VERSION_PROPERTY: &str = "beekeep.definition.version";
/// The name and the location that the table had when beekeep last altered it.
/// The first has no dots, since the metastore's filters allow none.
pub const NAME_PROPERTY: &str = "beekeep_table_name";
pub(super) const LOCATION_PROPERTY: &str = "beekeep.table.location";
pub(super) const OWN_PROPERTIES: [&str; 4] = [TABLE_ID_PROPERTY, VERSION_PROPERTY, NAME_PROPERTY, LOCATION_PROPERTY];

pub fn was_renamed(from: &TableName, to: &TableName) -> Error {
    Error::failed(format!("table {from} was renamed to {to}"))
        .next(format!("run the command again with --table {to}; a new table {from} needs a --location of its own"))
}

impl TableContext {
    /// The same table, as it would be in another folder.
    pub(super) fn at(&self, location: &Location) -> Result<Self> {
        let storage = match location.file_system() == self.location.file_system() {
            true => self.storage.clone(),
            false => crate::storage::for_table(location)?,
        };
        Ok(Self { location: location.clone(), storage, ..self.clone() })
    }

    /// The log in `location`, if it is of the table that has this id.
    pub(super) fn log_at(&self, location: &Location, id: &str) -> Result<Option<Table>> {
        match self.at(location).and_then(Table::open) {
            Ok(table) => Ok(Some(table).filter(|table| table.state().table_id.as_deref() == Some(id))),
            Err(error) if error.kind() == ErrorKind::Unavailable => Err(error),
            Err(_) => Ok(None),
        }
    }

    /// Another table of the metastore that has this id, and lies in `location`. It reads every table's definition.
    pub(super) fn other_table_at(&self, location: &Location, id: &str) -> Result<Option<TableName>> {
        let Some(catalog) = &self.catalog else { return Ok(None) };
        for database in catalog.databases()? {
            let ids = match catalog.property_values(TABLE_ID_PROPERTY, &database) {
                // Few users may read every database.
                Err(error) if error.kind() != ErrorKind::Unavailable => continue,
                ids => ids?,
            };
            for (name, _) in ids.into_iter().filter(|(name, own)| own == id && *name != self.name) {
                if catalog.layout(&name)?.is_some_and(|layout| layout.location.path() == location.path()) {
                    return Ok(Some(name));
                }
            }
        }
        Ok(None)
    }

    /// For a table that the metastore has, and whose folder has no log that opens: where its log was left.
    pub(super) fn log_left_behind(&self) -> Result<Option<Location>> {
        let Some(catalog) = &self.catalog else { return Ok(None) };
        let found = match catalog.table(&self.name) {
            Err(error) if error.kind() == ErrorKind::Usage => None,
            found => found?,
        };
        let Some((found, id)) = found.as_ref().and_then(|it| Some((it, it.properties.get(TABLE_ID_PROPERTY)?))) else {
            return Ok(None);
        };
        let mut places = BTreeSet::from_iter(found.properties.get(LOCATION_PROPERTY).and_then(|it| it.parse().ok()));
        let names = catalog.partition_names(&self.name)?;
        let ends = Vec::from_iter(names.first().into_iter().chain(names.last()).cloned());
        for partition in catalog.partitions(&self.name, &ends)? {
            places.extend(std::iter::successors(partition.location.parent(), Location::parent));
        }
        for place in places.into_iter().filter(|place| !place.is_same(&self.location)) {
            if self.log_at(&place, id)?.is_some() && self.other_table_at(&place, id)?.is_none() {
                return Ok(Some(place));
            }
        }
        Ok(None)
    }

    pub(super) fn has_moved_from(&self, old: &Location) -> Error {
        Error::failed(format!("table {} has moved from {old} to {}", self.name, self.location))
            .next(self.carry_from(old))
    }

    fn carry_from(&self, old: &Location) -> String {
        let carry = self.command(&format!("repair --moved-from {}", shell_word(&old.to_string())));
        format!("carry its log and its files over with {carry}")
    }

    /// Whether `folder` lies in the `old` location, and not in the table's own.
    pub(super) fn is_left_in(&self, old: &Location, folder: &Location) -> bool {
        let is_within = |outer: &Location| folder.is_same(outer) || folder.below(outer).is_some();
        folder.below(old).is_some() && (!is_within(&self.location) || old.below(&self.location).is_some())
    }
}

impl Table {
    /// For a log that the metastore's table of this name, if there is one, does not claim as its own.
    pub(super) fn refuse_second_table(&self) -> Result<()> {
        let (state, context) = (self.state(), &self.context);
        let Some(id) = state.table_id.as_ref().filter(|_| state.metastore_version.is_some()) else { return Ok(()) };
        match context.other_table_at(&context.location, id)? {
            None => Ok(()),
            Some(other) if state.definition.as_ref().is_some_and(|it| it.name == context.name) => {
                Err(was_renamed(&context.name, &other))
            }
            Some(other) => Err(Error::failed(format!("{} is the folder of {other}", context.location)).next(format!(
                "run the command again with --table {other}, or give {} another location",
                context.name
            ))),
        }
    }

    /// The metastore is asked only if the log has another name or location than the table, or is not there.
    pub fn check_identity(&self) -> Result<()> {
        let (state, context) = (self.state(), &self.context);
        let Some(catalog) = &context.catalog else { return Ok(()) };
        let (Some(id), Some(definition)) = (&state.table_id, &state.definition) else { return Ok(()) };
        if definition.name != context.name
            && state.metastore_version.is_some()
            && let Some(twin) = catalog.table(&definition.name).ok().flatten()
            && twin.properties.get(TABLE_ID_PROPERTY) == Some(id)
            && twin.location.path() == context.location.path()
        {
            let (twin, name, location) = (&definition.name, &context.name, &context.location);
            return Err(Error::failed(format!("the log in {location} would serve both {twin} and {name}")).next(
                format!(
                    "run the command again with --table {twin}; or first, in Hive: \
                 ALTER TABLE {twin} UNSET TBLPROPERTIES ('{TABLE_ID_PROPERTY}')"
                ),
            ));
        }
        match self.former_location()? {
            Some((old, true)) => Err(context.has_moved_from(&old)),
            Some((old, false)) => Err(context.has_moved_from(&old).next(format!(
                "{}; if this is a copy, and the table there lives on, give --moved-from none",
                context.carry_from(&old)
            ))),
            None => Ok(()),
        }
    }

    /// A NameNode has many names, so only the path and the kind of file system count.
    pub(super) fn is_where_it_was(&self) -> bool {
        let place = |it: &Location| (it.path().to_owned(), it.bucket().map(String::from), it.scheme() == "file");
        self.state().location.as_ref().is_some_and(|known| place(known) == place(&self.context.location))
    }

    /// The folder that the table has left, if something of it is still there; and whether the metastore shows that.
    fn former_location(&self) -> Result<Option<(Location, bool)>> {
        let (state, context) = (self.state(), &self.context);
        if let Some(old) = &state.moving_from {
            // A table that is moved back finds the log that it had left.
            let old = state.location.as_ref().filter(|_| old.is_same(&context.location)).unwrap_or(old);
            return Ok(Some((old.clone(), true)));
        }
        let (Some(old), Some(id), Some(catalog)) = (&state.location, &state.table_id, &context.catalog) else {
            return Ok(None);
        };
        if self.is_where_it_was() || state.metastore_version.is_none() || catalog.layout(&context.name)?.is_none() {
            return Ok(None);
        }
        let is_in_use =
            context.registered_partitions()?.iter().any(|partition| context.is_left_in(old, &partition.location));
        let has_log = || -> Result<bool> {
            // The log's word alone leads to no other server.
            let is_near = old.file_system() == context.location.file_system();
            Ok(is_near && context.log_at(old, id)?.is_some() && context.other_table_at(old, id)?.is_none())
        };
        Ok((is_in_use || has_log()?).then(|| (old.clone(), is_in_use)))
    }

    /// Where `repair` is to carry the table over from, without being told.
    pub fn evident_move(context: &TableContext) -> Result<Option<Location>> {
        match Self::open_if_sound(context)?.filter(|table| table.state().number > 0) {
            Some(table) => Ok(table.former_location()?.filter(|(_, is_evident)| *is_evident).map(|(old, _)| old)),
            None => context.log_left_behind(),
        }
    }

    /// For a copy of a table that lives on where it was.
    pub fn settle_here(&mut self) -> Result<()> {
        self.record(vec![Action::Locate { location: self.context.location.clone(), from: None }])
    }
}
