# Runs the native test. `folkmoot plugin build` writes the SDK, and builds the component.
SDK = .folkmoot/sdk
CFLAGS ?= -g -Wall -Wextra

.PHONY: test
test:
	$(CC) $(CFLAGS) -I$(SDK)/include *.c $(SDK)/src/*.c $(SDK)/testing/*.c -lm -o test_plugin
	./test_plugin
