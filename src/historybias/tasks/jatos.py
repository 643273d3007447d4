"""A study as an archive that JATOS imports."""

import io
import json
import uuid
import zipfile
from pathlib import Path
from urllib.parse import urlsplit

from historybias.common.errors import InputError
from historybias.results import output
from historybias.tasks.study import DESCRIPTION, PLAYER_FILES, Study, list_file

_FIRST_SCRIPT = b'<script src="task.js">'
# Not GeneralMultiple, whose link lets one person take part again and again.
_WORKERS = ["Jatos", "PersonalSingle", "GeneralSingle"]


def export_jatos(study: str | Path, out: str | Path = "study.jzip", *, redirect: str | None = None) -> Path:
    """Write a study as an archive to import into JATOS. It holds the task and the lists, and no data.

    Parameters
    ----------
    study
        The folder that `task` wrote.
    out
        The archive's name.
    redirect
        Where to send participants once their last trial is saved, such as Prolific's completion address.
    """
    opened = Study.open(study)
    if redirect is not None and urlsplit(redirect).scheme not in ("http", "https"):
        raise InputError(f"redirect is {redirect!r}. Give a whole address that begins with https://.")
    names = [*PLAYER_FILES, *map(list_file, opened.lists)]
    assets = {name: (opened.folder / "task" / name).read_bytes() for name in names}
    # The lab's sizes are not those of a participant's own screen.
    assets[DESCRIPTION] = opened.script(host="jatos", redirect=redirect, screen_width=None, distance=None)
    assets["index.html"] = assets["index.html"].replace(
        _FIRST_SCRIPT, b'<script src="jatos.js"></script>\n    ' + _FIRST_SCRIPT
    )
    # JATOS overwrites a study that has the same UUID, so each archive has its own.
    folder, component, batch = (str(uuid.uuid4()) for _ in range(3))
    title = opened.description["task"]["name"]
    properties = {
        "uuid": folder,
        "title": title,
        "dirName": folder,
        "componentList": [
            {
                "uuid": component,
                "title": title,
                "htmlFilePath": "index.html",
                "reloadable": True,
                "active": True,
            }
        ],
        "batchList": [{"uuid": batch, "title": "Default", "active": True, "allowedWorkerTypes": _WORKERS}],
    }
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("study.jas", json.dumps({"version": "3", "data": properties}))
        for name, asset in assets.items():
            archive.writestr(f"{folder}/{name}", asset)
    return output.write_file(out, content.getvalue(), "jatos")
