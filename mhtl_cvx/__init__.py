"""Metric hypothesis transfer learning (Perrot & Habrard, ICML 2015), solved with a proof."""

from mhtl_cvx._version import __version__
from mhtl_cvx.errors import CertificateError, InputError, MhtlError, MhtlWarning, NotCertifiedError

__all__ = ["CertificateError", "InputError", "MhtlError", "MhtlWarning", "NotCertifiedError", "__version__"]
