"""A `Found` that the first release pickled names `Interval` here."""

from mhtl_cvx.certificate.intervals import Interval as Interval
