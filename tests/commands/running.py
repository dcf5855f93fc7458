import shlex
from contextlib import chdir

from foldwise import cli


def foldwise(project, line):
    """The exit status of a `foldwise` command line, run in this process."""
    with chdir(project.folder):
        return cli.run(shlex.split(line))
