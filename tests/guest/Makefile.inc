# cache.py builds these itself, as the guest must not get the user's CFLAGS.
GUEST_SRCS!=	ls tests/guest/*.c tests/guest/programs/*.c

SRCS+=		${GUEST_SRCS}
PYTEST_DIRS+=	tests/guest
CHECK_PACKAGES+=	guest arm64
