# No code here: supervisord installs a package of the same name, and either copy of this file may win.
