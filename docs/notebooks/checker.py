"""Says whether an exercise's answer is missing, wrong or right, by what its check prints."""

import doctest
import io
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout


@contextmanager
def check(expected: str) -> Iterator[None]:
    """Compare what the block prints with the chapter's output, in which `...` matches any text.

    An error is shown but not raised, so that "Run All" goes on to the end.
    """
    expected, printed = expected.strip() + "\n", io.StringIO()
    try:
        with redirect_stdout(printed):
            yield
    except NotImplementedError:
        print("Missing: put your answer in place of `raise NotImplementedError`, and run it.")
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)[1:]  # without this function's own
        if isinstance(error, NameError) and len(frames) == 1:
            print(f"Missing: {error}. Run the cells above this one first.")
        else:
            print(f"Wrong: the check stopped with an error.\n\n{printed.getvalue()}", end="")
            print(*traceback.format_list(frames[-4:]), sep="", end="")
            print(*traceback.format_exception_only(error), sep="", end="")
    else:
        if doctest.OutputChecker().check_output(expected, printed.getvalue(), doctest.ELLIPSIS):
            print(f"Right: the check printed what it should.\n\n{printed.getvalue()}", end="")
        else:
            print(f"Wrong: the check printed\n\n{printed.getvalue() or '(nothing)'}")
            print(f"but it should print\n\n{expected}", end="")
            if printed.getvalue().count("\n") > expected.count("\n"):
                print("\nA print in your own code counts too, so take out any that you added.")
