# Installing, and the packages. docs/install.md describes both.

.PHONY: install uninstall packages shared-files test-clone

VERSION := $(LIBPAWL_VERSION)
# The server to install, and where the packages go. The tests set both.
PROGRAM := build/pawl
PACKAGE_FOLDER := build/packages

# `pawl init` finds this folder from the program's own path, here as under PREFIX.
SHARED := build/share/pawl
TARBALL := $(SHARED)/pawl-$(VERSION).tgz
WHEEL := $(SHARED)/pawl-$(VERSION)-py3-none-any.whl
TEMPLATES := $(patsubst packaging/%,$(SHARED)/%,$(filter-out %/__pycache__,$(wildcard packaging/templates/*/*)))
SHARED_FILES := $(TARBALL) $(WHEEL) $(TEMPLATES)

all server-tools: shared-files
test-node: $(if $(filter tests/packages/%,$(NODE_TESTS)),shared-files)
shared-files: $(SHARED_FILES)

$(TARBALL): $(SDK) $(wildcard $(addprefix sdk/node/,bin/* README.md LICENSE))
	@mkdir -p $(@D)
	npm pack --loglevel error --pack-destination $(@D) ./sdk/node >/dev/null
	@touch -c $@ && test -f $@

build/wheel/bin/pip:
	python3 -m venv build/wheel

$(WHEEL): $(call files,sdk/python,*.py) $(addprefix sdk/python/,pyproject.toml README.md LICENSE) | build/wheel/bin/pip
	build/wheel/bin/pip wheel --quiet --disable-pip-version-check --no-deps --wheel-dir $(@D) ./sdk/python
	@touch -c $@ && test -f $@

$(TEMPLATES): $(SHARED)/%: packaging/%
	@install -D -m 644 $< $@

INSTALLED_SHARE = $(DESTDIR)$(PREFIX)/share
BASH_COMPLETION := bash-completion/completions/pawl
FISH_COMPLETION := fish/vendor_completions.d/pawl.fish
# Debian's zsh looks in another folder under /usr than under /usr/local.
ZSH_COMPLETION = zsh/$(if $(and $(filter /usr,$(PREFIX)),$(wildcard /etc/debian_version)),vendor-completions,site-functions)/_pawl

install: $(PROGRAM) shared-files install-libpawl ## Install everything under PREFIX=/usr/local, within DESTDIR
	install -D -m 755 $(PROGRAM) '$(DESTDIR)$(PREFIX)/bin/pawl'
	@rm -rf '$(INSTALLED_SHARE)/pawl'
	@for file in $(SHARED_FILES:build/share/%=%); do install -D -m 644 build/share/$$file '$(INSTALLED_SHARE)'/$$file || exit; done
	install -D -m 644 packaging/completions/pawl.bash '$(INSTALLED_SHARE)/$(BASH_COMPLETION)'
	install -D -m 644 packaging/completions/pawl.zsh '$(INSTALLED_SHARE)/$(ZSH_COMPLETION)'
	install -D -m 644 packaging/completions/pawl.fish '$(INSTALLED_SHARE)/$(FISH_COMPLETION)'
	@commands=$$($(PROGRAM) --manual) && printf '%s\n' "$$commands" | \
		sed -e 's/@VERSION@/$(VERSION)/; s|@PREFIX@|$(PREFIX)|; /^@COMMANDS@$$/{r /dev/stdin' -e 'd}' packaging/pawl.1.in | \
		install -D -m 644 /dev/stdin '$(INSTALLED_SHARE)/man/man1/pawl.1'

uninstall: ## Remove what `make install` has put there
	rm -f '$(DESTDIR)$(PREFIX)/bin/pawl' '$(DESTDIR)$(PREFIX)/include/pawl.h' \
		$(patsubst %,'$(DESTDIR)$(LIBDIR)/%',libpawl.a libpawl.so $(LIBPAWL_SONAME) pkgconfig/pawl.pc) \
		$(patsubst %,'$(INSTALLED_SHARE)/%',$(BASH_COMPLETION) $(ZSH_COMPLETION) $(FISH_COMPLETION) man/man1/pawl.1)
	rm -rf '$(INSTALLED_SHARE)/pawl'

packages: $(PROGRAM) shared-files libpawl ## The .deb, the npm tarball and the wheel, in build/packages
	@install -D -m 644 -t '$(PACKAGE_FOLDER)' $(TARBALL) $(WHEEL)
	+@packaging/deb/build.sh $(VERSION) $(PROGRAM) '$(PACKAGE_FOLDER)'

test-clone: ## Build and install a clone of the working tree, and run the README's first workflow on it
	node --test --test-reporter=spec tests/packages/clone.mjs

lint-shell: SHELL_FILES += packaging/completions/pawl.bash $(addprefix packaging/deb/,postinst prerm postrm)
