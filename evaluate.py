import sys

from textgan_tf.cli.main import run

if __name__ == "__main__":
    sys.exit(run("evaluate", sys.argv[1:]))
