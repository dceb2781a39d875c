"""One module per ecosystem, holding all that is special to it. `protocol` says what such a module offers.

Every plan imports them all, so each imports its parsers only once one of its files turns up.
"""

from boundary.manifests import cargo, composer, dotnet, go, maven, npm, other, pub, python
from boundary.manifests.protocol import Ecosystem

__all__ = ["ECOSYSTEMS", "Ecosystem"]

ECOSYSTEMS = {
    "npm": npm.ECOSYSTEM,
    "cargo": cargo.ECOSYSTEM,
    "go": go.ECOSYSTEM,
    "pub": pub.ECOSYSTEM,
    "python": python.ECOSYSTEM,
    "maven": maven.ECOSYSTEM,
    "composer": composer.ECOSYSTEM,
    "dotnet": dotnet.ECOSYSTEM,
    "other": other.ECOSYSTEM,
}
