"""Builds Python packages, and keeps installers from the machine's own indexes."""

import io
import os
import zipfile


def zipped(files):
    """A ZIP file whose bytes depend only on its members."""
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, text in files.items():
            archive.writestr(zipfile.ZipInfo(name), text)
    return content.getvalue()


def wheel_of(name, version, files, *, metadata="", entry_points=""):
    """Return a wheel's file name and its bytes. `metadata` holds more lines for METADATA."""
    stem = f"{name.replace('-', '_')}-{version}"
    info = {
        "METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{metadata}",
        "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "entry_points.txt": entry_points,
    }
    files, record = (
        {f"{stem}.dist-info/{file}": text for file, text in info.items()} | files,
        f"{stem}.dist-info/RECORD",
    )
    return f"{stem}-py3-none-any.whl", zipped(files | {record: "".join(f"{file},,\n" for file in [*files, record])})


def write_wheel(folder, *arguments, **options):
    name, content = wheel_of(*arguments, **options)
    (folder / name).write_bytes(content)
    return folder / name


def forget_indexes(monkeypatch):
    for name in [name for name in os.environ if name.upper().startswith(("NPM_CONFIG_", "PIP_", "UV_"))]:
        monkeypatch.delenv(name)
