# `make` builds build/stint. docs/development.md describes the other targets.
VERSION := 0.1.0
PYTHON ?= /usr/bin/python3
JOBS ?= $(shell nproc)
MAKEFLAGS += --no-print-directory --no-builtin-rules
.DELETE_ON_ERROR:
.SECONDARY:

SOURCES := $(sort $(shell find launcher tasks -name '*.c'))
EMBEDDED := $(sort $(shell find launcher tasks -name '*.sql' -o -name '*.html' -o -name '*.css'))
TEST_SOURCES := $(sort $(shell find tests/unit tests/contract tests/support -name '*.c' 2>/dev/null))

STANDARD := -std=c17 -D_GNU_SOURCE -DSTINT_VERSION='"$(VERSION)"' -pthread -Ilauncher -I. \
	-isystem /usr/include/postgresql -isystem /usr/include/mariadb
WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla -Wformat-security

# libpq, libcurl and libmariadb are loaded when first needed (base/library.h). These are linked into the binary.
STATIC_LIBRARIES := -lsqlite3 -ljansson -lyaml -lcsv -lexpat -lminizip -lz -lzstd -lpcre2-8 -lutf8proc -lxxhash -lcrypto
# Their allocations go through base/memory_wrap.c, since some take a failed one for empty input.
LIBRARIES := -Wl,-Bstatic $(STATIC_LIBRARIES) -Wl,-Bdynamic -lm -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc

RELEASE_FLAGS := -O2 -g -flto=auto -DNDEBUG -D_FORTIFY_SOURCE=2 -fstack-protector-strong -fPIE -pie -Wl,-z,relro,-z,now
TEST_FLAGS := -O1 -g1 -Werror -DSTINT_TESTING -fsanitize=address,undefined -fno-sanitize-recover=all
THREAD_FLAGS := -O1 -g1 -DSTINT_TESTING -fsanitize=thread

objects = $(SOURCES:%.c=build/$(1)/%.o) $(EMBEDDED:%=build/$(1)/%.o)

# $(call variant,FOLDER,FLAGS VARIABLE): the rules that build build/FOLDER/stint.
define variant
build/$(1)/%.o: %.c
	@mkdir -p $$(@D)
	@$$(CC) $$(STANDARD) $$(if $$(filter tests/%,$$<),-Wall -Wextra,$$(WARNINGS)) $$($(2)) $$(CFLAGS) -MMD -MP -c $$< -o $$@
build/$(1)/%.o: build/embedded/%.c
	@mkdir -p $$(@D)
	@$$(CC) $$($(2)) $$(CFLAGS) -c $$< -o $$@
build/$(1)/stint: $$(call objects,$(1))
	@$$(CC) -pthread $$($(2)) $$(LDFLAGS) $$^ $$(LIBRARIES) -o $$@
-include $$(SOURCES:%.c=build/$(1)/%.d)
endef

.PHONY: all clean
all: build/stint

build/stint: build/release/stint
	@cp -f $< $@

$(eval $(call variant,release,RELEASE_FLAGS))
$(eval $(call variant,test,TEST_FLAGS))
$(eval $(call variant,thread,THREAD_FLAGS))

# launcher/store/sqlite.sql becomes the string `store_sqlite_sql`: its folder's name, then its own.
build/embedded/%.c: %
	@mkdir -p $(@D)
	@{ echo 'const char $(subst -,_,$(subst .,_,$(notdir $(<D))_$(<F)))[] = {'; \
	   od -An -v -tu1 $< | sed 's/[0-9][0-9]*/(char)&,/g'; echo '0};'; } > $@

clean:
	rm -rf build

include $(sort $(wildcard make/*.mk))
