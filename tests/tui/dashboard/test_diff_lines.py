from shellgate.tui.dashboard.diff_lines import changed_words, parse


def marked(hunks):
    return [[line.text[start:end] for start, end in changed_words(line)] for line in parse(hunks) if line.is_change]


def test_lines_are_numbered_past_notes_and_lookalikes():
    lines = parse("@@ -9,2 +19,2 @@\n @@ -1,1 +1,1 @@\n---x\n\\ No newline at end of file\n+\tb\x1b")
    assert [(line.kind, line.old, line.new, line.text) for line in lines[1:]] == [
        ("same", 9, 19, "@@ -1,1 +1,1 @@"),
        ("removed", 10, None, "--x"),
        ("note", None, None, "\\ No newline at end of file"),
        ("added", None, 20, "    b\\x1b"),
    ]


def test_words_are_marked_against_the_line_that_is_most_alike():
    hunks = "@@ -1,1 +1,2 @@\n-total = price * count\n+# with tax\n+total = gross price * number"
    assert marked(hunks) == [["count"], [], ["gross ", "number"]]


def test_no_words_are_marked_in_a_line_that_is_all_new():
    assert marked("@@ -1,1 +1,1 @@\n-import os\n+print(1 + 2)") == [[], []]


def test_a_carriage_return_shows_only_where_line_endings_differ():
    def texts(hunks):
        return [line.text for line in parse(f"@@ -1,1 +1,1 @@\n{hunks}") if line.is_change]

    assert texts("-a\r\n+b\r") == ["a", "b"]
    assert texts("-a\r\n+b\n\\ No newline at end of file") == ["a", "b"]
    assert texts("-a\r\n+a") == ["a\\r", "a"]
