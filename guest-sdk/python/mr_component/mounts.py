"""Where things are in the files that the interpreter sees."""

STDLIB = "/python/"

# While the runtime is built. componentize-py gives each folder of its path a number.
BUNDLED = "/bundled/"
# A scratch folder that holds the SDK, and gets the compiled library.
SDK = "/0/"

# In a script's pack.
SCRIPT = "/app/"
PACKAGES = "/packages/"
# Its lines are the app's name, and the script's path within `SCRIPT`.
ENTRY = "/etc/script"

# How the files of the SDK and of `import` begin.
MACHINERY = (SDK, BUNDLED, f"{STDLIB}importlib/", "<frozen importlib")
