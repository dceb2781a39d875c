"""One module per ecosystem, holding all that is special to it. `protocol` says what such a module offers.

Every plan imports them all, so each imports its parsers only once one of its files turns up.
"""

from boundary.manifests import cargo, composer, dotnet, go, gradle, maven, npm, other, pub, python
from boundary.manifests.protocol import Ecosystem

__all__ = ["ECOSYSTEMS", "Ecosystem"]

ECOSYSTEMS = {
    "npm": npm.ECOSYSTEM,
    "cargo": cargo.ECOSYSTEM,
    "go": go.ECOSYSTEM,
    "pub": pub.ECOSYSTEM,
    "python": python.ECOSYSTEM,
    "maven": maven.ECOSYSTEM,
    "gradle": gradle.ECOSYSTEM,
    "dotnet": dotnet.ECOSYSTEM,
    "composer": composer.ECOSYSTEM,
    "other": other.ECOSYSTEM,
}
