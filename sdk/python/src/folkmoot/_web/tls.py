"""The module `ssl`, as far as the HTTP libraries need it.

The host does all TLS, and always checks certificates against its own roots. The settings here are
therefore accepted and have no effect. Whatever would need a real TLS session raises.
"""

import enum
import sys
import types
from typing import Any, NoReturn

_NO_SESSIONS = "the host does TLS for HTTP requests, and a script cannot do its own"

# urllib3 refuses to be imported unless it finds a recent OpenSSL.
OPENSSL_VERSION = "OpenSSL 3.0.0 (not really: the host does TLS)"
OPENSSL_VERSION_INFO = (3, 0, 0, 0, 0)
OPENSSL_VERSION_NUMBER = 0x30000000
HAS_ALPN = HAS_NEVER_CHECK_COMMON_NAME = HAS_SNI = True

PROTOCOL_TLS = PROTOCOL_SSLv23 = 2
PROTOCOL_TLSv1_2 = 5
PROTOCOL_TLS_CLIENT = 16
OP_ALL = OP_LEGACY_SERVER_CONNECT = OP_NO_COMPRESSION = OP_NO_TICKET = 0
OP_NO_SSLv2 = OP_NO_SSLv3 = OP_NO_TLSv1 = OP_NO_TLSv1_1 = 0
VERIFY_X509_PARTIAL_CHAIN = VERIFY_X509_STRICT = 0

VerifyMode = enum.IntEnum("VerifyMode", "CERT_NONE CERT_OPTIONAL CERT_REQUIRED", start=0)
CERT_NONE, CERT_OPTIONAL, CERT_REQUIRED = VerifyMode
Purpose = enum.Enum("Purpose", "SERVER_AUTH CLIENT_AUTH")
TLSVersion = enum.IntEnum("TLSVersion", "MINIMUM_SUPPORTED TLSv1 TLSv1_1 TLSv1_2 TLSv1_3 MAXIMUM_SUPPORTED")


class SSLError(OSError): ...


class SSLCertVerificationError(SSLError, ValueError): ...


class SSLEOFError(SSLError): ...


class SSLSyscallError(SSLError): ...


class SSLWantReadError(SSLError): ...


class SSLWantWriteError(SSLError): ...


class SSLZeroReturnError(SSLError): ...


CertificateError = SSLCertVerificationError


def _refuse(*args: Any, **kwargs: Any) -> NoReturn:
    raise SSLError(_NO_SESSIONS)


class _Session:
    __init__ = _refuse


class MemoryBIO(_Session): ...


class SSLObject(_Session): ...


class SSLSocket(_Session): ...


class SSLContext:
    check_hostname = True
    maximum_version = TLSVersion.MAXIMUM_SUPPORTED
    minimum_version = TLSVersion.TLSv1_2
    options = 0
    post_handshake_auth = None
    verify_flags = 0
    verify_mode = CERT_REQUIRED

    def __init__(self, protocol: int = PROTOCOL_TLS) -> None:
        self.protocol = protocol

    def _ignore(self, *args: Any, **kwargs: Any) -> None:
        """The host's own settings apply."""

    load_default_certs = load_verify_locations = _ignore
    set_alpn_protocols = set_ciphers = set_default_verify_paths = _ignore
    load_cert_chain = wrap_bio = wrap_socket = _refuse


def create_default_context(*args: Any, **kwargs: Any) -> SSLContext:
    return SSLContext()


_create_default_https_context = _create_stdlib_context = _create_unverified_context = create_default_context
get_server_certificate = _refuse


def get_default_verify_paths() -> types.SimpleNamespace:
    return types.SimpleNamespace(cafile=None, capath=None, openssl_cafile="", openssl_capath="")


def install() -> None:
    sys.modules["ssl"] = sys.modules[__name__]
    # This package, which some clients depend on, makes `ssl` use the machine's roots. The host does so.
    truststore = sys.modules["truststore"] = types.ModuleType("truststore")
    vars(truststore).update(
        SSLContext=SSLContext, inject_into_ssl=lambda: None, extract_from_ssl=lambda: None
    )
