# Makes the man pages from the manual, so that the two cannot differ.
#
#   awk -v out=FOLDER -v version=VERSION -f man.awk gc.h reference.md OTHER.md...
#
# Each section of reference.md becomes a page in man3, and its introduction gengc(7). Each other file becomes a page in man7.
# A call gets a page of its own name that leads to the first one whose tables describe it, or else that mentions it.

function replace(text, old, new,    at, done) {
    while ((at = index(text, old)) > 0) {
        done = done substr(text, 1, at - 1) new
        text = substr(text, at + length(old))
    }
    return done text
}

function bold_between(text, mark, hyphen,    parts, count, i, done) {
    count = split(text, parts, mark)
    for (i = 1; i <= count; i++)
        done = done (i % 2 ? parts[i] : "\\fB" replace(parts[i], "-", hyphen) "\\fP")
    return done
}

function escape(text) {
    return replace(text, "\\", "\\e")
}

function inline(text,    link, target) {
    while (match(text, /\[[^][]*\]\([^()]*\)/)) {
        link = substr(text, RSTART + 1, RLENGTH - 2)
        target = link
        sub(/\]\(.*/, "", link)
        sub(/.*\]\(/, "", target)
        sub(/#.*/, "", target)
        text = substr(text, 1, RSTART - 1) link (target ~ /\.md$/ ? " (" target ")" : "") substr(text, RSTART + RLENGTH)
    }
    return "\\&" bold_between(bold_between(escape(text), "[*][*]", "-"), "`", "\\-")
}

function add(line) {
    body[page] = body[page] line "\n"
}

function start_page(name, section, title) {
    page = name
    pages[++page_count] = name
    section_of[name] = section
    title_of[name] = title
}

function note_calls(text, found,    name) {
    while (match(text, /(gc|GC)_[A-Za-z_]+/)) {
        name = substr(text, RSTART, RLENGTH)
        text = substr(text, RSTART + RLENGTH)
        if (name in declared && !(name in found))
            found[name] = page
    }
}

function table_row(row,    cells, count, i) {
    count = split(substr(row, 3, length(row) - 4) " ", cells, / [|] /)
    if (!in_table) {
        for (i = 1; i <= count; i++)
            heading[i] = cells[i]
        in_table = 1
        return
    }
    if (heading[1] == "Call")
        note_calls(cells[1], described)
    add(".TP\n" inline(cells[1]))
    for (i = 2; i <= count; i++)
        if (cells[i] ~ /[^ ]/)
            add(inline((count > 2 ? heading[i] ": " : "") cells[i]) (i < count ? "\n.br" : ""))
}

FILENAME ~ /\.h$/ {
    if (/^(GENGC_API|static inline gc_statistics)/ || declaration != "")
        declaration = declaration " " $0
    if (declaration ~ /[;{]$/ || /^#define (gc_[a-z_]+\(|GC_SCOPE)/) {
        macro = declaration == ""
        match(macro ? $0 : declaration, /(gc_[a-z_]+\(|GC_SCOPE)/)
        name = substr(macro ? $0 : declaration, RSTART, RLENGTH)
        sub(/\(/, "", name)
        gsub(/ +/, " ", declaration)
        sub(/^ (GENGC_API|static inline) /, "", declaration)
        sub(/ [{]$/, ";", declaration)
        if (!(name in declared)) {
            calls[++call_count] = name
            declared[name] = declaration
        }
        declaration = ""
    }
    next
}

/^```/ {
    add((in_code = !in_code) ? ".PP\n.RS 4\n.EX" : ".EE\n.RE")
    next
}
in_code { add("\\&" replace(escape($0), "-", "\\-")); next }
/^(<!--|!\[|\|-)/ { next }
!/^\|/ { in_table = 0 }

/^# / {
    is_reference = FILENAME ~ /reference\.md$/
    name = FILENAME
    gsub(/.*\/|\.md$/, "", name)
    start_page(is_reference ? "gengc" : "gengc-" name, 7, is_reference ? "a garbage collector for servers" : substr($0, 3))
    next
}
/^## / && is_reference {
    name = tolower(substr($0, 4))
    gsub(/[^a-z]+/, "-", name)
    start_page("gengc-" name, 3, substr($0, 4))
    next
}
{ if (page != "gengc") note_calls($0, mentioned) }
/^## / { add(".SH " toupper(substr($0, 4))); next }
/^### / { add(".SS " substr($0, 5)); next }
/^\|/ { table_row($0); next }
/^- / { add(".IP \\(bu 2\n" inline(substr($0, 3))); after_gap = 0; next }
/^$/ { after_gap = 1; next }
{
    sub(/^ +/, "")
    add((after_gap ? ".PP\n" : "") inline($0))
    after_gap = 0
}

END {
    for (i = 1; i <= call_count; i++) {
        name = calls[i]
        home = name in described ? described[name] : mentioned[name]
        if (home == "") {
            print "the manual does not mention " name >"/dev/stderr"
            exit 1
        }
        names[home] = names[home] ", " name
        if (declared[name] != "")
            synopsis[home] = synopsis[home] ".br\n" declared[name] "\n"
        file = out "/man3/" name ".3"
        print ".so man" section_of[home] "/" home "." section_of[home] >file
        close(file)
    }
    for (i = 2; i <= page_count; i++)
        others = others ".BR " pages[i] " (" section_of[pages[i]] "),\n"
    for (i = 1; i <= page_count; i++) {
        page = pages[i]
        file = out "/man" section_of[page] "/" page "." section_of[page]
        printf ".\\\" -*- coding: UTF-8 -*-\n.TH %s %d \"\" \"gengc %s\"\n.nh\n.ad l\n", toupper(page), section_of[page], version >file
        printf ".SH NAME\n%s%s \\- %s\n", page, names[page], title_of[page] >file
        if (synopsis[page] != "")
            printf ".SH SYNOPSIS\n.B #include <gengc/gc.h>\n.sp\n%s", synopsis[page] >file
        printf ".SH DESCRIPTION\n%s.SH SEE ALSO\n%s", body[page], page == "gengc" ? others : ".BR gengc (7),\n" >file
        print "and the whole manual, which is installed in share/doc as Markdown." >file
        close(file)
    }
}
