// Uses the parts of Go's standard library that the SDK must adapt to the host.
package main

import (
	"context"
	cryptorand "crypto/rand"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"sync"
	"time"

	"folkmoot"
)

// Filling this makes Go collect garbage before the build takes its snapshot.
var table []int

func init() {
	for index := range 500_000 {
		table = append(table, index%7)
	}
	folkmoot.RegisterTool("observe", "Returns what must be fresh in each call.", observe)
	folkmoot.RegisterTool("fetch", "Fetches a URL from several goroutines.", fetch)
	folkmoot.RegisterTool("give_up", "Abandons two requests, by a timeout and by cancelling.", giveUp)
}

func main() {}

func observe(context.Context, struct{}) (map[string]any, error) {
	started := time.Now()
	time.Sleep(time.Millisecond)
	file, err := os.ReadFile("/data/note.txt")
	return map[string]any{
		"random":   rand.Uint64(),
		"secure":   cryptorand.Text(),
		"time":     started.UnixNano(),
		"slept":    time.Since(started) >= time.Millisecond,
		"variable": os.Getenv("TEST_COLOUR"),
		"entry":    table[len(table)-1],
		"file":     string(file),
	}, err
}

type fetchArgs struct {
	URL        string `json:"url"`
	Goroutines int    `json:"goroutines"`
	Times      int    `json:"times"`
}

// fetch returns how often it received each byte.
func fetch(_ context.Context, args fetchArgs) (map[string]int, error) {
	client := &http.Client{Transport: &http.Transport{}}
	counts := map[string]int{}
	var failure error
	var lock sync.Mutex
	var group sync.WaitGroup
	for range args.Goroutines {
		group.Go(func() {
			for range args.Times {
				body, err := get(client, args.URL)
				lock.Lock()
				failure = errors.Join(failure, err)
				for _, letter := range body {
					counts[string(rune(letter))]++
				}
				lock.Unlock()
			}
		})
	}
	group.Wait()
	return counts, failure
}

func get(client *http.Client, url string) ([]byte, error) {
	response, err := client.Get(url)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	return io.ReadAll(response.Body)
}

func giveUp(ctx context.Context, args struct{ URL string }) (string, error) {
	_, late := get(&http.Client{Timeout: 10 * time.Millisecond}, args.URL)

	ctx, cancel := context.WithCancel(ctx)
	time.AfterFunc(10*time.Millisecond, cancel)
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, args.URL, nil)
	if err != nil {
		return "", err
	}
	_, cancelled := http.DefaultClient.Do(request)
	// The last byte is not UTF-8.
	return fmt.Sprint(os.IsTimeout(late), errors.Is(cancelled, context.Canceled), " \xff"), nil
}
