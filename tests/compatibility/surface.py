"""Lists what programs can depend on, a line each: C++, Python, Java, commands and routes."""

import ast
import inspect
import json
import re
import subprocess
from importlib import import_module
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PYTHON_MODULES = [
    "",
    ".catalog",
    ".exceptions",
    ".query",
    ".schema",
    ".streaming",
    ".table",
    ".transaction",
    ".writer",
]
COMMENT_OR_DIRECTIVE = re.compile(r"//[^\n]*|/\*.*?\*/|^#[^\n]*", re.DOTALL | re.MULTILINE)
STRING = re.compile(r'"(?:[^"\\\n]|\\.)*"')
SCOPE = re.compile(r"\b(namespace|class|struct|interface|enum)\s+(?:class\s+)?([\w:]+)")


def pieces(source):
    """The text before each `;`, `{` and `}` that is not in brackets, with that sign."""
    text = COMMENT_OR_DIRECTIVE.sub(
        "", STRING.sub(lambda found: re.sub(r"[/*;{}()]", "_", found[0]), source)
    )
    text = re.sub(r"(= [\w:]+){(\d+)}", r"\1(\2)", text)
    start = depth = 0
    for sign in re.finditer(r"[;{}()]", text):
        depth += {"(": 1, ")": -1}.get(sign[0], 0)
        if depth == 0 and sign[0] in ";{}":
            yield " ".join(text[start : sign.start()].replace("FLUVIAL_API", "").split()), sign[0]
            start = sign.end()


def declarations(source, is_public):
    """Those of C++ or Java that are in no function's body, each after the name of its scope."""
    # Of each: its name, its kind, and whether what follows in it is seen.
    scopes = []
    for piece, sign in pieces(source):
        text = piece
        while label := re.match(r"(public|private|protected): ?", text):
            scopes[-1][2] = label[1] == "public"
            text = text[label.end() :]
        is_enum = bool(scopes) and scopes[-1][1] == "enum"
        is_seen = all(seen for _, _, seen in scopes) and (is_enum or is_public(text))
        opened = SCOPE.search(text.partition("(")[0]) if sign == "{" else None
        if is_seen and text and not (opened and opened[1] == "namespace"):
            scope = "::".join(name for name, _, _ in scopes)
            for item in text.split(",") if is_enum else [text.replace("( ", "(")]:
                if item.strip():
                    yield f"{scope}: {item.strip()}"
        if sign == "{":
            scopes.append([opened[2], opened[1], is_seen] if opened else ["", "body", False])
        elif sign == "}":
            scopes.pop()


def cpp():
    for header in (ROOT / "include/fluvial").iterdir():
        yield from (f"<{header.name}> {line}" for line in declarations(header.read_text(), bool))


def java():
    for file in (ROOT / "spark/src/main/java").rglob("*.java"):
        if file.parent.parent.name == "fluvial":
            source = re.sub(r"@(Override|SuppressWarnings\(.*\))", "", file.read_text())
            lines = declarations(source, lambda text: text.startswith("public "))
            yield from (f"{file.parent.name} {line}" for line in lines)


def parameters_of(name, function):
    """A line for each, so that adding one removes no line."""
    yield name
    for place, each in enumerate(inspect.signature(function).parameters.values()):
        where = "" if each.kind in (each.KEYWORD_ONLY, each.VAR_KEYWORD) else f"{place}: "
        default = (
            "" if each.default is each.empty else re.sub(r" at 0x\w+", "", f" = {each.default!r}")
        )
        yield f"{name}({where}{each.name}{default})"


def members_of(name, thing):
    if inspect.isfunction(thing) or inspect.ismethod(thing):
        yield from parameters_of(name, thing)
        return
    yield name
    if not inspect.isclass(thing):
        return
    ours = [each for each in thing.__mro__ if each.__module__.startswith("fluvial")]
    if issubclass(thing, BaseException):
        yield from (f"{name} is a {base.__name__}" for base in thing.__mro__[1:-2])
    for member in {key for each in ours for key in [*vars(each), *inspect.get_annotations(each)]}:
        value = getattr(thing, member, None)
        if not member.startswith("_") or (
            member.endswith("__")
            and inspect.isfunction(value)
            and member not in ("__repr__", "__replace__")
        ):
            yield from members_of(f"{name}.{member}", None if inspect.isclass(value) else value)


def python():
    """A class is listed in full once. That covers the private ones that public calls return."""
    listed = set()
    private = ["._alter", "._merge", "._optimize"]
    for suffix in [*PYTHON_MODULES, *private]:
        module = import_module("fluvial" + suffix)
        for name, thing in vars(module).items():
            is_own = getattr(thing, "__module__", None) == module.__name__ and name[0] != "_"
            if suffix in private and not (is_own and name.startswith("Table")):
                continue
            if is_own or name in getattr(module, "__all__", ()):
                full = name if suffix in private else f"{module.__name__}.{name}"
                yield from [full] if id(thing) in listed else members_of(full, thing)
                listed.add(id(thing))


def pyspark():
    """From its source, since importing it needs Spark."""

    def public(nodes):
        kinds = (ast.ClassDef, ast.FunctionDef)
        return [node for node in nodes if isinstance(node, kinds) and node.name[0] != "_"]

    def lines(prefix, nodes):
        for node in public(nodes):
            yield f"{prefix}.{node.name}"
            if isinstance(node, ast.ClassDef):
                yield from lines(f"{prefix}.{node.name}", node.body)
            else:
                for place, argument in enumerate(node.args.args):
                    yield f"{prefix}.{node.name}({place}: {argument.arg})"

    for file in (ROOT / "spark/python/fluvial_spark").glob("[a-z]*.py"):
        yield from lines(f"fluvial_spark.{file.stem}", ast.parse(file.read_text()).body)


def command_line():
    def help_of(*command):
        return subprocess.check_output(["fluvial", *command, "--help"], text=True)

    for command in re.findall(r"^  ([a-z][\w-]+) {2,}", help_of(), re.MULTILINE):
        yield f"fluvial {command}"
        for flags in re.findall(
            r"^ {2,10}(-[\w-]+(?:, +-[\w-]+)*)", help_of(command), re.MULTILINE
        ):
            yield from (f"fluvial {command} {flag.strip()}" for flag in flags.split(","))


def routes():
    description = json.loads((ROOT / "src/server/web/openapi.json").read_text())
    for path, operations in description["paths"].items():
        for method, operation in operations.items():
            if operation["summary"].startswith("For the page"):
                continue
            route = f"{method.upper()} {path}"
            yield route
            yield from (
                f"{route}?{each['name']}"
                for each in operation.get("parameters", [])
                if "name" in each
            )
            for side, part in [
                ("takes", operation.get("requestBody", {})),
                ("gives", operation["responses"]["200"]),
            ]:
                schema = part.get("content", {}).get("application/json", {}).get("schema", {})
                yield from (f"{route} {side} {field}" for field in schema.get("properties", ()))


SURFACES = {
    "cpp": cpp,
    "java": java,
    "python": python,
    "pyspark": pyspark,
    "command-line": command_line,
    "routes": routes,
}
