"""The package's errors and its warning."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mhtl_cvx.certificate.solution import Solution


class MhtlError(Exception):
    """Base of every error that the package raises on purpose."""


class InputError(MhtlError, ValueError):
    """An argument or a file cannot be used. The message names the cause and the remedy."""


class InfeasibleMetric(InputError):
    """The metric of a witness breaks a constraint or has an infinite objective, so it proves nothing."""


class CertificateError(MhtlError):
    """A certificate is damaged, or does not prove what it claims."""


class NotCertifiedError(MhtlError):
    """The tolerance was not reached. `solution` is the best one found, with true but wider bounds.

    It is None if no metric was found that meets the constraints.
    """

    def __init__(self, message: str, solution: Solution | None) -> None:
        super().__init__(message)
        self.solution = solution

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.args[0], self.solution)


class MhtlWarning(UserWarning):
    """The work went on, but perhaps not as the user meant."""
