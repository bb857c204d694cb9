"""Train the three models of both articles, print their results, and draw all their figures."""

from argparse import Namespace

import _cli
import model_a
import model_b
import model_c


def main(args: Namespace) -> None:
    for model in model_a, model_b, model_c:
        title = str(model.__doc__).splitlines()[0]
        print(f"{title}\n{'=' * len(title)}")
        model.main(model.parser.parse_args([f"--out={args.out}"]))
        print()


if __name__ == "__main__":
    _cli.run(main, _cli.parser(__doc__))
