import os
import shutil
import subprocess
import sysconfig

import pytest

PATH = f"{sysconfig.get_path('scripts')}{os.pathsep}{os.environ['PATH']}"
SCRIPT = """
eval "$(_STRUCTKIT_COMPLETE=bash_source structkit)"
compopt() { echo "$2"; }  # the real one works only while a user presses Tab
COMP_WORDS=(structkit "$@") COMP_CWORD=$#
_structkit_completion structkit
echo "${COMPREPLY[@]}"
"""


@pytest.mark.skipif(not shutil.which("bash"), reason="there is no bash")
@pytest.mark.parametrize(
    ("words", "offered"),
    [
        (["ev"], ["evaluate"]),
        (["evaluate", "absent.conllu", "-", "--eval"], ["--evalb-param"]),
        (["evaluate", "--rules", ""], ["conll18", "conllx"]),
        (["train", "--config", "parser-f"], ["parser-fast"]),
        (["train", "--config", "my"], ["default"]),
        (["encode-trees", "--encoding", "rel"], ["rel-pos", "relative"]),
        (["crf-predict", "--solver", "t"], ["toulbar2"]),
        (["show", ""], ["default"]),  # bash's own completion of file names
    ],
)
def test_bash_completes(words, offered):
    command, environment = ["bash", "-c", SCRIPT, "bash", *words], {**os.environ, "PATH": PATH}

    done = subprocess.run(command, env=environment, capture_output=True, text=True)

    assert (done.stdout.split(), done.stderr) == (offered, "")


def test_a_misspelt_command_gets_a_suggestion(run):
    assert (
        run("crf_fit", code=2).err == "there is no command 'crf_fit'.\n  Did you mean 'crf-fit'?\n"
    )
