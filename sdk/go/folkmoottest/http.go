package folkmoottest

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
)

// An HTTPResponse is a scripted response.
type HTTPResponse struct {
	Status int // The default is 200.
	Header http.Header
	Body   string
}

// An HTTPRequest is a request that the plugin sent.
type HTTPRequest struct {
	Method, URL string
	Header      http.Header
	Body        string
}

// Respond scripts the response to every later request for this URL. Any other request fails.
//
// Only a client that uses [http.DefaultTransport] is answered, as http.Get and &http.Client{} do.
func (h *Host) Respond(url string, response HTTPResponse) {
	h.lock.Lock()
	defer h.lock.Unlock()
	h.responses[url] = response
}

// HTTPRequests returns the requests that the plugin has sent.
func (h *Host) HTTPRequests() []HTTPRequest {
	h.lock.Lock()
	defer h.lock.Unlock()
	return slices.Clone(h.requests)
}

type transport struct{ fake *Host }

func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	var body bytes.Buffer
	if request.Body != nil {
		defer request.Body.Close()
		if _, err := body.ReadFrom(request.Body); err != nil {
			return nil, err
		}
	}
	sent := HTTPRequest{request.Method, request.URL.String(), request.Header.Clone(), body.String()}
	t.fake.lock.Lock()
	defer t.fake.lock.Unlock()
	t.fake.requests = append(t.fake.requests, sent)
	scripted, found := t.fake.responses[sent.URL]
	if !found {
		return nil, errors.New("there is no scripted response; add one with Host.Respond")
	}

	status := cmp.Or(scripted.Status, http.StatusOK)
	response := &http.Response{
		Status:        fmt.Sprint(status, " ", http.StatusText(status)),
		StatusCode:    status,
		Header:        http.Header{},
		Body:          io.NopCloser(strings.NewReader(scripted.Body)),
		ContentLength: int64(len(scripted.Body)),
		Request:       request,
	}
	for name, values := range scripted.Header {
		response.Header[http.CanonicalHeaderKey(name)] = slices.Clone(values)
	}
	return response, nil
}
