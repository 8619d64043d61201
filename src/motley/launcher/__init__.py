"""motley-run, which starts a module's command in its image so that it behaves as a native one.

It runs on hosts, at every start of a command. So it imports little, even of Python 3.9's standard library.
"""
