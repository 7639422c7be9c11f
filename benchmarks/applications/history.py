"""A made-up project's history, as the stream that `git fast-import` and `fossil import` read."""

from benchmarks.applications.content import PEOPLE, TOPICS, Writer, slug


def history(writer: Writer, commits: int, files: int) -> tuple[str, list[str]]:
    """The stream, and the names of the files. Every commit adds a paragraph to two files; every tenth is tagged."""
    names = [f"{writer.choice(TOPICS[:3])}/{slug(writer.title())}.txt" for _ in range(files)]
    texts = dict.fromkeys(names, "")
    stream = ""
    for number, date in enumerate(writer.dates(commits)):
        changed = {names[number % files], writer.choice(names)}
        mark, changes = 10 * number + 1, ""
        for blob, name in enumerate(sorted(changed), mark + 1):
            texts[name] += writer.paragraph().replace(". ", ".\n") + "\n\n"
            stream += f"blob\nmark :{blob}\n{_data(texts[name])}"
            changes += f"M 100644 :{blob} {name}\n"
        person = writer.choice(PEOPLE)
        stream += f"commit refs/heads/master\nmark :{mark}\n"
        stream += f"committer {person} <{person}> {int(date.timestamp())} +0000\n"
        stream += _data(f"Explain {writer.title().lower()}")
        stream += (f"from :{mark - 10}\n" if number else "") + f"{changes}\n"
        if number % 10 == 9:
            stream += f"tag v{number // 10 + 1}\nfrom :{mark}\n"
            stream += f"tagger {person} <{person}> {int(date.timestamp())} +0000\n{_data('Release')}"
    return stream, names


def _data(text: str) -> str:
    return f"data {len(text.encode())}\n{text}\n"
