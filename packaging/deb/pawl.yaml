# The settings of Pawl's service. `pawl serve --help` lists them all, and `systemctl restart pawl` applies a change.

# Any other address needs a token first: see /usr/share/doc/pawl/docs/access.md.
listen: 127.0.0.1:7295

# The service can write only under /var/lib/pawl.
store: sqlite:/var/lib/pawl/pawl.db

# The group pawl must be able to read both. They are reloaded when they change.
# tls-cert: /etc/pawl/cert.pem
# tls-key: /etc/pawl/key.pem
