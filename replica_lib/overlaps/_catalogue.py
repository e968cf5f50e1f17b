"""What this package offers the workflow."""

from replica_lib.overlaps import _claims, _langevin, _point_cloud

STUDIES = (_langevin.STUDY, _point_cloud.STUDY)
CLAIMS = _claims.CLAIMS
