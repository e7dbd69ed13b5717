//! The few calls of GSSAPI (RFC 2744) that a client needs. A failure is the library's own text.

use std::ffi::{CString, c_char, c_int, c_void};
use std::ptr::{null, null_mut};
use std::sync::LazyLock;

const SYSTEM_LIBRARY: &str = if cfg!(target_os = "macos") { "libgssapi_krb5.dylib" } else { "libgssapi_krb5.so.2" };
/// 1.2.840.113554.1.2.2, and its way to write a principal.
const KERBEROS: &[u8] = b"\x2a\x86\x48\x86\xf7\x12\x01\x02\x02";
const PRINCIPAL_NAME: &[u8] = b"\x2a\x86\x48\x86\xf7\x12\x01\x02\x02\x01";
const ERROR_BITS: u32 = 0xffff_0000;
const CONTINUE_NEEDED: u32 = 1;
const INITIATE: c_int = 1;
/// Mutual authentication, replay and sequence checks, privacy and integrity. The ticket is not delegated.
const CONTEXT_FLAGS: u32 = 2 | 4 | 8 | 16 | 32;
const MAJOR_CODE: c_int = 1;
const MINOR_CODE: c_int = 2;

type Handle = *mut c_void;

#[repr(C)]
struct Buffer {
    length: usize,
    bytes: *const u8,
}

#[repr(C)]
struct Oid {
    length: u32,
    bytes: *const u8,
}

#[repr(C)]
struct OidSet {
    count: usize,
    members: *const Oid,
}

/// Where credentials come from, as keys and values. It is MIT's extension to the RFC.
#[repr(C)]
struct CredentialStore {
    count: u32,
    elements: *const [*const c_char; 2],
}

impl Buffer {
    const EMPTY: Self = Self { length: 0, bytes: null() };

    fn of(bytes: &[u8]) -> Self {
        Self { length: bytes.len(), bytes: bytes.as_ptr() }
    }
}

impl Oid {
    fn of(bytes: &'static [u8]) -> Self {
        Self { length: bytes.len() as u32, bytes: bytes.as_ptr() }
    }
}

/// Each function takes the place for a minor status before the arguments given here.
macro_rules! library {
    ($($name:ident($($argument:ty),*);)*) => {
        pub struct Library {
            $($name: unsafe extern "C" fn(&mut u32, $($argument),*) -> u32,)*
        }

        unsafe extern "C" {
            $(fn $name(_: &mut u32, $(_: $argument),*) -> u32;)*
        }

        /// The copy that is built into Kafka's client.
        pub static LINKED: Library = Library { $($name,)* };

        fn load() -> Result<Library, libloading::Error> {
            // SAFETY: the signatures are those of RFC 2744 and MIT's header, and the library is never unloaded.
            unsafe {
                let file = std::mem::ManuallyDrop::new(libloading::Library::new(SYSTEM_LIBRARY)?);
                Ok(Library { $($name: *file.get(stringify!($name))?,)* })
            }
        }
    };
}

library! {
    gss_import_name(&Buffer, &Oid, &mut Handle);
    gss_display_name(Handle, &mut Buffer, Handle);
    gss_acquire_cred_from(Handle, u32, &OidSet, c_int, Option<&CredentialStore>, &mut Handle, Handle, Handle);
    gss_inquire_cred(Handle, &mut Handle, &mut u32, Handle, Handle);
    gss_init_sec_context(Handle, &mut Handle, Handle, Handle, u32, u32, Handle, &Buffer, Handle, &mut Buffer, Handle, Handle);
    gss_wrap(Handle, c_int, u32, &Buffer, &mut c_int, &mut Buffer);
    gss_unwrap(Handle, &Buffer, &mut Buffer, &mut c_int, Handle);
    gss_display_status(u32, c_int, Handle, &mut u32, &mut Buffer);
    gss_release_buffer(&mut Buffer);
    gss_release_name(&mut Handle);
    gss_release_cred(&mut Handle);
    gss_delete_sec_context(&mut Handle, Handle);
}

/// The copy that the machine has, which HDFS's client uses too.
pub fn system() -> Result<&'static Library, &'static str> {
    static LOADED: LazyLock<Option<Library>> = LazyLock::new(|| load().ok());
    LOADED.as_ref().ok_or(SYSTEM_LIBRARY)
}

/// A name or credentials.
struct Owned {
    handle: Handle,
    release: unsafe extern "C" fn(&mut u32, &mut Handle) -> u32,
}

// SAFETY: GSSAPI's objects belong to no thread.
unsafe impl Send for Owned {}

impl Drop for Owned {
    fn drop(&mut self) {
        if !self.handle.is_null() {
            // SAFETY: the library made it, and nothing else releases it.
            unsafe { (self.release)(&mut 0, &mut self.handle) };
        }
    }
}

pub struct Credentials {
    library: &'static Library,
    owned: Owned,
    pub principal: String,
    pub seconds_left: u32,
}

impl Credentials {
    /// It is live for as long as `self` is.
    pub fn handle(&self) -> *const c_void {
        self.owned.handle
    }
}

impl Library {
    /// Gives the major status.
    fn call(&self, function: impl FnOnce(&mut u32) -> u32) -> Result<u32, String> {
        let mut minor = 0;
        let major = function(&mut minor);
        if major & ERROR_BITS == 0 {
            return Ok(major);
        }
        let describe = |code, kind| {
            let mut text = Buffer::EMPTY;
            // SAFETY: the null asks for the default mechanism.
            unsafe { (self.gss_display_status)(&mut 0, code, kind, null_mut(), &mut 0, &mut text) };
            String::from_utf8_lossy(&self.take(text)).trim_end_matches('\0').to_owned()
        };
        let detail = (minor != 0).then(|| describe(minor, MINOR_CODE));
        Err(detail.filter(|text| !matches!(&**text, "" | "Success")).unwrap_or_else(|| describe(major, MAJOR_CODE)))
    }

    /// The content of a buffer that the library has filled.
    fn take(&self, mut buffer: Buffer) -> Vec<u8> {
        if buffer.bytes.is_null() {
            return Vec::new();
        }
        // SAFETY: it holds so many bytes, and is not used after its release.
        unsafe {
            let content = std::slice::from_raw_parts(buffer.bytes, buffer.length).to_vec();
            (self.gss_release_buffer)(&mut 0, &mut buffer);
            content
        }
    }

    fn name(&self, principal: Option<&str>) -> Result<Owned, String> {
        let mut name = Owned { handle: null_mut(), release: self.gss_release_name };
        if let Some(text) = principal.map(|principal| Buffer::of(principal.as_bytes())) {
            // SAFETY: the text outlives the call.
            self.call(|minor| unsafe {
                (self.gss_import_name)(minor, &text, &Oid::of(PRINCIPAL_NAME), &mut name.handle)
            })?;
        }
        Ok(name)
    }

    /// From the default ticket cache; or from a keytab and its cache, where they are renewed when half spent.
    pub fn credentials(
        &'static self,
        principal: Option<&str>,
        keytab: Option<(String, &str)>,
    ) -> Result<Credentials, String> {
        let has_keytab = keytab.is_some();
        let (keytab, cache) = keytab.unwrap_or_default();
        let c_string = |text: &str| CString::new(text).map_err(|error| error.to_string());
        let (keytab, cache) = (c_string(&keytab)?, c_string(cache)?);
        let elements = [[c"client_keytab".as_ptr(), keytab.as_ptr()], [c"ccache".as_ptr(), cache.as_ptr()]];
        let store = has_keytab.then_some(CredentialStore { count: 2, elements: elements.as_ptr() });
        let (wanted, mut found, kerberos) = (self.name(principal)?, self.name(None)?, Oid::of(KERBEROS));
        let mechanisms = OidSet { count: 1, members: &kerberos };
        let mut owned = Owned { handle: null_mut(), release: self.gss_release_cred };
        let (mut seconds_left, mut text, none) = (0, Buffer::EMPTY, null_mut());
        // SAFETY: each handle is live, or null where that is allowed, as it is for the results that are not wanted.
        unsafe {
            self.call(|minor| {
                let acquire = self.gss_acquire_cred_from;
                acquire(minor, wanted.handle, 0, &mechanisms, INITIATE, store.as_ref(), &mut owned.handle, none, none)
            })?;
            self.call(|minor| {
                (self.gss_inquire_cred)(minor, owned.handle, &mut found.handle, &mut seconds_left, none, none)
            })?;
            self.call(|minor| (self.gss_display_name)(minor, found.handle, &mut text, none))?;
        }
        let principal = String::from_utf8_lossy(&self.take(text)).into();
        Ok(Credentials { library: self, owned, principal, seconds_left })
    }
}

/// What a client and one service share.
pub struct Context {
    credentials: Credentials,
    service: Owned,
    handle: Handle,
    pub is_established: bool,
}

// SAFETY: GSSAPI's objects belong to no thread.
unsafe impl Send for Context {}

impl Context {
    pub fn new(credentials: Credentials, service: &str) -> Result<Self, String> {
        let service = credentials.library.name(Some(service))?;
        Ok(Self { credentials, service, handle: null_mut(), is_established: false })
    }

    /// The next token for the service. The first may have to be fetched from the KDC.
    pub fn step(&mut self, token: &[u8]) -> Result<Vec<u8>, String> {
        let Self { credentials: Credentials { library, owned, .. }, service, handle, .. } = self;
        let (input, mut output, none) = (Buffer::of(token), Buffer::EMPTY, null_mut());
        let (own, service, step) = (owned.handle, service.handle, library.gss_init_sec_context);
        // SAFETY: the handles are live, and the nulls ask for Kerberos, no channel bindings and no further results.
        let status = library.call(|minor| unsafe {
            step(minor, own, handle, service, none, CONTEXT_FLAGS, 0, none, &input, none, &mut output, none, none)
        });
        let token = library.take(output);
        self.is_established = status? & CONTINUE_NEEDED == 0;
        Ok(token)
    }

    pub fn wrap(&mut self, message: &[u8], encrypt: bool) -> Result<Vec<u8>, String> {
        let (library, input, mut output) = (self.credentials.library, Buffer::of(message), Buffer::EMPTY);
        // SAFETY: the message outlives the call, and the library refuses a context that is not established.
        library.call(|minor| unsafe {
            (library.gss_wrap)(minor, self.handle, encrypt.into(), 0, &input, &mut 0, &mut output)
        })?;
        Ok(library.take(output))
    }

    /// None if the message is changed, repeated or out of order, or is not encrypted where it must be.
    pub fn open(&mut self, message: &[u8], must_be_encrypted: bool) -> Option<Vec<u8>> {
        let (library, input, mut output) = (self.credentials.library, Buffer::of(message), Buffer::EMPTY);
        let mut encrypted = 0;
        // SAFETY: as in `wrap`.
        let status =
            unsafe { (library.gss_unwrap)(&mut 0, self.handle, &input, &mut output, &mut encrypted, null_mut()) };
        Some(library.take(output)).filter(|_| status == 0 && (encrypted != 0 || !must_be_encrypted))
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        if !self.handle.is_null() {
            // SAFETY: the library made it, and nothing else releases it.
            unsafe { (self.credentials.library.gss_delete_sec_context)(&mut 0, &mut self.handle, null_mut()) };
        }
    }
}
