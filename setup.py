"""Give pip the metadata that ChimeraX's own builder reads from bundle_info.xml."""

from xml.etree import ElementTree

from setuptools import setup

info = ElementTree.parse("bundle_info.xml").getroot()
categories = ",".join(category.get("name") for category in info.iter("Category"))
sessions = f"{info.get('minSessionVersion')},{info.get('maxSessionVersion')}"
bundle = f"Bundle :: {categories} :: {sessions} :: {info.get('package')} ::  :: false"
setup(
    version=info.get("version"),
    description=info.findtext("Synopsis"),
    classifiers=[
        f"ChimeraX :: {bundle}",
        *(line.text for line in info.find("Classifiers")),
    ],
)
