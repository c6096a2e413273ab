"""Prints a program of the given kind and size, to try the front end's limits."""

import sys

kind, n = sys.argv[1], int(sys.argv[2])


def function(body):
    return f"__co__ void f(s32 [4] a, s32 x) {{ {body} }}"


def chain(step, last):
    lines = [f"#define M{i} " + step.format(f"M{i + 1}") for i in range(n)]
    return "\n".join([*lines, f"#define M{n} {last}", function("x = M0;")])


PROGRAMS = {
    "parens": lambda: function("x = " + "(" * n + "x" + ")" * n + ";"),
    "unary": lambda: function("x = " + "~" * n + "x;"),
    "ternary": lambda: function("x = " + "x ? 1 : " * n + "x;"),
    "blocks": lambda: function("if (x) {" * n + "}" * n),
    "levels": lambda: function("parallel by 1" + ", by 1" * n + ";"),
    "ranges": lambda: function("foreach " + ", ".join(f"i{i} in 1" for i in range(n)) + ";"),
    "sum": lambda: function("x = x" + " + x" * n + ";"),
    "logic": lambda: function("x = x" + " && a.at(0)" * n + ";"),
    "methods": lambda: function("b = a" + ".subspan(4).at(0)" * n + ";"),
    "errors": lambda: function("".join(f"x = unknown{i};\n" for i in range(n))),
    "condition": lambda: "#if " + "(" * n + "1" + ")" * n + "\n#endif",
    "chain": lambda: chain("{0}", "1"),
    "doubling": lambda: chain("{0} {0}", ""),
    "arguments": lambda: "#define F(x) x\n" + function("x = " + "F(" * n + "1" + ")" * n + ";"),
    "unroll": lambda: function(f"foreach i in {n} : unroll foreach j in 99 : unroll({n}) x += j;"),
    "includes": lambda: "#include FILE\n" * n + function(""),
    "blank": lambda: " " * n,
}
print(PROGRAMS[kind]())
