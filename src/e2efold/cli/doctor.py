"""`e2efold doctor`."""

import typer

from e2efold.cli.console import show_fields


def doctor() -> None:
    """Check the installation: versions, devices and weights, and how to mend them."""
    from e2efold.jobs.checkup import checkup

    findings = list(checkup())
    show_fields((finding.subject, finding.state) for finding in findings)
    for finding in findings:
        if finding.advice:
            print(f"\n{'Problem' if finding.broken else 'Advice'}: {finding.advice}")
    if any(finding.broken for finding in findings):
        raise typer.Exit(1)
    print("\nE2EFold is ready.")
