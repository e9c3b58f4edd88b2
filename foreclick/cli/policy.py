import click


@click.group()
def policy() -> None:
    """Check agents against policies."""
