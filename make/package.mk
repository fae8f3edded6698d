# Installing, and the release files.
PREFIX ?= /usr/local
SHARE = $(DESTDIR)$(PREFIX)/share
ARCHITECTURE = $(shell dpkg --print-architecture)
STATIC_FILES = $(foreach name,$(STATIC_LIBRARIES:-l%=lib%.a),$(shell $(CC) -print-file-name=$(name)))
FILL = sed -e 's/@VERSION@/$(VERSION)/' -e 's/@ARCHITECTURE@/$(ARCHITECTURE)/'
PACK = tar --owner=0 --group=0 --sort=name -czf
DIST = stint-$(VERSION)-linux-$(ARCHITECTURE)

.PHONY: install dist deb buildpack image-root

build/package/stint: build/stint
	@mkdir -p $(@D)
	@strip -o $@ $<

build/package/NOTICES: packaging/notices Makefile
	@mkdir -p $(@D)
	@packaging/notices $(STATIC_FILES) > $@

# It adds nothing to build/, where the files of `sudo make install` would be in the user's way.
install: build/stint
	@install -D -s -m 755 $< $(DESTDIR)$(PREFIX)/bin/stint
	@install -D -m 644 packaging/stint.bash $(SHARE)/bash-completion/completions/stint
	@install -D -m 644 -t $(SHARE)/man/man1 packaging/stint.1
	@$(FILL) -i $(SHARE)/man/man1/stint.1
	@install -D -m 644 -t $(SHARE)/doc/stint README.md CHANGELOG.md
	@install -D -m 644 -t $(SHARE)/doc/stint/docs $(wildcard docs/*.*)
	@umask 022 && packaging/notices $(STATIC_FILES) > $(SHARE)/doc/stint/NOTICES

dist: release
	@rm -rf build/package/$(DIST)
	@$(MAKE) install DESTDIR=build/package/$(DIST) PREFIX=
	$(PACK) build/$(DIST).tar.gz -C build/package $(DIST)

deb: release
	@rm -rf build/package/deb
	@$(MAKE) install DESTDIR=build/package/deb PREFIX=/usr
	@gzip -9n build/package/deb/usr/share/man/man1/stint.1
	@mkdir -m 755 build/package/deb/DEBIAN
	@$(FILL) packaging/control > build/package/deb/DEBIAN/control
	dpkg-deb --root-owner-group -Zgzip --build build/package/deb build/stint_$(VERSION)_$(ARCHITECTURE).deb

# One tree serves both contracts: the zip is for `cf create-buildpack`, the tarball for `pack` and `lifecycle: cnb`.
buildpack: release
	@scripts/set-up package
	@$(MAKE) build/package/stint build/package/NOTICES
	@rm -rf build/package/buildpack build/stint-buildpack.zip
	@cp -r buildpack build/package/
	@$(FILL) buildpack/buildpack.toml > build/package/buildpack/buildpack.toml
	@install -D -t build/package/buildpack/payload build/package/stint build/package/NOTICES
	cd build/package/buildpack && zip -qrX ../../stint-buildpack.zip .
	$(PACK) build/stint-cnb.tgz -C build/package/buildpack .

image-root: build/package/stint
	@packaging/image-root $< build/image-root $(STATIC_FILES)
