"""A set's counters, from raw sums."""
import functools
import math
import operator
import re

INTEGER = {"UADD": operator.add, "USUB": lambda a, b: max(a - b, 0), "UMUL": operator.mul,
           "UDIV": lambda a, b: b and a // b, "UMIN": min, "UMAX": max, "AND": operator.and_, "OR": operator.or_,
           "XOR": operator.xor, "XNOR": lambda a, b: ~(a ^ b) % 2**64, "<<": operator.lshift, ">>": operator.rshift,
           "ULT": operator.lt, "ULTE": operator.le, "UGT": operator.gt, "UGTE": operator.ge, "==": operator.eq,
           "&&": lambda a, b: bool(a and b)}
REAL = {"FADD": operator.add, "FSUB": operator.sub, "FMUL": operator.mul, "FDIV": lambda a, b: b and a / b,
        "FMIN": min, "FMAX": max, "FLT": operator.lt, "FLTE": operator.le, "FGT": operator.gt, "FGTE": operator.ge}


def integer(value):
    return int(min(value, 2**128 - 1)) if value > 0 else 0


def evaluate(equation, sums, lookup):
    """Raises KeyError if a name is missing."""
    stack = []
    for token in re.sub(r"PERFCNT(\d) READ_REG", lambda m: f"PERFCNT {int(m[1]) - 1} READ", equation).split():
        if token == "READ" or token in INTEGER or token in REAL:
            b, a = stack.pop(), stack.pop()
            if token == "READ":
                value = sums[a if a.startswith("GPU_") else f"{a}{b}"]
            elif token == "UMUL" and float in (type(a), type(b)):
                value = integer(float(a) * float(b))
            elif token in INTEGER:
                value = integer(INTEGER[token](integer(a), integer(b)))
            else:
                value = float(REAL[token](float(a), float(b)))
        elif token[0] == "$":
            value = lookup(token[1:])
        else:
            base = 16 if token[:2].lower() == "0x" else 10
            value = int(token, base) if token[0].isdigit() else {"true": 1, "false": 0}.get(token, token)
        stack.append(value)
    return stack.pop()


def counter_values(stream, sums, **more_variables):
    """The set's available counters for these sums. One that has no value is None."""
    counters = {counter.symbol: counter for counter in stream.set.counters}
    variables = {**{variable.name: variable.value for variable in stream.variables}, **more_variables}

    @functools.cache
    def lookup(name):
        if name in variables:
            return variables[name]
        equation, convert = counters[name].equation, float if counters[name].is_float else integer
        return convert(evaluate(equation, sums, lookup) if equation else sums[name])

    def attempt(*arguments):
        try:
            value = evaluate(*arguments)
        except KeyError:
            return None
        return value if (math.isfinite(value) if isinstance(value, float) else value < 2**64) else None
    return {name: attempt(f"${name}", sums, lookup) for name, counter in counters.items()
            if attempt(counter.availability or "1", {}, variables.__getitem__) != 0}
