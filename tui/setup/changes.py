"""One file's change for `setup`, `install` or `uninstall`: worked out in full before anything is written."""

from dataclasses import dataclass

from ...core.files.differences import unified
from ...core.places import Places
from . import receipts
from .additions import Part, Together
from .clients import NAME
from .files import SettingsFile
from .receipts import Mend, Receipt

MAX_SHOWN_CHARS = 20_000


@dataclass(frozen=True)
class Change:
    file: SettingsFile
    new: bytes | None  # None: the file goes
    receipt: Receipt
    installs: bool

    @property
    def verb(self) -> str:
        if self.new is None:
            return "remove"
        return "change" if self.file.old.stamp else "create"

    @property
    def diff(self) -> str:
        diff = unified(self.file.old.content, self.new or b"", MAX_SHOWN_CHARS)
        if self.file.path.name.startswith(".env"):  # the lines around the change hold keys
            kept = set(self.file.old.content.decode().splitlines()) & set((self.new or b"").decode().splitlines())
            return "\n".join(line for line in diff.splitlines() if line[1:] not in kept)
        return diff

    def carry_out(self, places: Places) -> None:
        if self.installs:
            places.make()  # a home that cannot hold the receipt refuses before the file changes
        self.file.save(self.new)
        if self.new is None:
            self.receipt.remove_folders()
        receipts.keep(places, self.file.path, self.receipt if self.installs else None)


def to_add(places: Places, addition: Part) -> Change | None:
    if isinstance(addition, Together) and not addition.is_wanted:
        return to_remove(places, addition)
    file = SettingsFile(addition.path)
    text_before = file.text
    is_update, data_before = addition.is_in(file), file.content.data
    earlier = receipts.find(places, file.path)
    is_update = is_update or (earlier != Receipt() and NAME in file.text)
    if isinstance(addition, Together):
        addition.withdraw(file, earlier.sections)
    sections = addition.add(file)
    if (new := file.text.encode()) == file.old.content or file.text == text_before:
        return None
    if earlier.made_file and not new.strip():
        return Change(file, None, earlier, installs=False)
    if is_update:
        earlier.sections = sorted({*earlier.sections, *sections})
        return Change(file, new, earlier, installs=True)
    folders = [str(folder) for folder in file.path.parents if not folder.exists()]
    receipt = Receipt(made_file=not file.old.stamp, folders=folders, sections=sections)
    # Rehearse `uninstall` in memory. If it would not give back the same bytes, note what it must mend.
    addition.remove(file, sections)
    if file.old.stamp and file.text.encode() != file.old.content and file.content.data == data_before:
        receipt.mend = Mend.between(file.text, file.old.content.decode())
    return Change(file, new, receipt, installs=True)


def to_remove(places: Places, addition: Part) -> Change | None:
    file = SettingsFile(addition.path)
    receipt, text_before = receipts.find(places, file.path), file.text
    if addition.is_in(file) or isinstance(addition, Together):
        addition.remove(file, receipt.sections)
    if file.text == text_before:
        return None
    text = receipt.mend.apply(file.text) if receipt.mend else file.text
    goes = receipt.made_file and text.strip() in ("", "{}")
    is_still_in = "/clients/" in text or "`shellgate setup " in text  # for another project, or another client
    return Change(file, None if goes else text.encode(), receipt, installs=is_still_in)
