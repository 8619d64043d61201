"""The errors that a page shows to the user, each with its HTTP status."""


class Refused(Exception):
    status = 400


class SignedOut(Refused):
    status = 401


class Forbidden(Refused):
    status = 403


class Missing(Refused):
    status = 404


class Exists(Refused):
    status = 409


class TooManyTries(Refused):
    status = 429


class Unavailable(Refused):
    status = 503


BY_STATUS = {kind.status: kind for kind in Refused.__subclasses__()} | {Refused.status: Refused}
