CFLAGS = -O2 -Wall

journal: main.o record.o page.o
	$(CC) $(LDFLAGS) -o $@ main.o record.o page.o
