"""motley-app, which runs a web application inside a job. It uses only Python 3.9's standard library."""
