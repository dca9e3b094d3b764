//go:build wasip1

// Package http sends the requests of net/http through wasi:http. The build imports it only into a
// plugin that uses net/http, which is large.
package http

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"

	"folkmoot/internal/abi"
	handler "folkmoot/internal/bindings/wasi_http_outgoing_handler"
	wasi "folkmoot/internal/bindings/wasi_http_types"
	streams "folkmoot/internal/bindings/wasi_io_streams"
	"folkmoot/internal/component"
)

const (
	writeSize = 4096 // The most that WASI takes in one blocking write.
	readSize  = 1 << 20
)

func init() { http.FolkmootRoundTrip = roundTrip }

func roundTrip(request *http.Request) (*http.Response, error) {
	body, err := readBody(request)
	if err != nil {
		return nil, err
	}
	if err := request.Context().Err(); err != nil {
		return nil, err
	}
	pending, err := send(request, body)
	if err != nil {
		return nil, err
	}
	defer pending.Drop()
	if err := wait(request.Context(), pending.Subscribe()); err != nil {
		return nil, err
	}
	result := pending.Get().Some().Ok()
	if result.IsErr() {
		return nil, errorOf(result.Err())
	}
	return receive(request, result.Ok())
}

func readBody(request *http.Request) ([]byte, error) {
	if request.Body == nil {
		return nil, nil
	}
	defer request.Body.Close()
	return io.ReadAll(request.Body)
}

func send(request *http.Request, body []byte) (*wasi.FutureIncomingResponse, error) {
	var scheme wasi.Scheme
	switch request.URL.Scheme {
	case "http":
		scheme = wasi.MakeSchemeHttp()
	case "https":
		scheme = wasi.MakeSchemeHttps()
	default:
		return nil, fmt.Errorf("unsupported protocol scheme %q", request.URL.Scheme)
	}
	fields, err := fieldsOf(request.Header)
	if err != nil {
		return nil, err
	}
	outgoing := wasi.MakeOutgoingRequest(fields)
	defer outgoing.Drop()
	if outgoing.SetMethod(wasi.MakeMethodOther(component.Text(cmp.Or(request.Method, "GET")))).IsErr() ||
		outgoing.SetScheme(abi.Some(scheme)).IsErr() ||
		outgoing.SetAuthority(abi.Some(component.Text(request.URL.Host))).IsErr() ||
		outgoing.SetPathWithQuery(abi.Some(component.Text(request.URL.RequestURI()))).IsErr() {
		return nil, errors.New("the method or the URL is malformed")
	}

	outgoingBody := outgoing.Body().Ok()
	defer outgoingBody.Drop()
	pending := handler.Handle(outgoing, abi.None[*wasi.RequestOptions]())
	if pending.IsErr() {
		return nil, errorOf(pending.Err())
	}
	// Errors are ignored from here on. A refused request closes its body, and the response says why.
	stream := outgoingBody.Write().Ok()
	for chunk := range slices.Chunk(body, writeSize) {
		if stream.BlockingWriteAndFlush(chunk).IsErr() {
			break
		}
	}
	stream.Drop()
	wasi.OutgoingBodyFinish(outgoingBody, abi.None[*wasi.Fields]())
	return pending.Ok(), nil
}

func fieldsOf(header http.Header) (*wasi.Fields, error) {
	fields := wasi.MakeFields()
	if _, found := header["User-Agent"]; !found {
		fields.Append("User-Agent", []byte("Go-http-client/1.1"))
	}
	for _, name := range slices.Sorted(maps.Keys(header)) {
		// The host sets the length, and the headers that WASI forbids, such as Connection.
		if http.CanonicalHeaderKey(name) == "Content-Length" {
			continue
		}
		for _, value := range header[name] {
			result := fields.Append(component.Text(name), []byte(value))
			if result.IsErr() && result.Err().Tag() != wasi.HeaderErrorForbidden {
				fields.Drop()
				return nil, fmt.Errorf("the header %q is malformed", name)
			}
		}
	}
	return fields, nil
}

// receive reads the whole body, which the host has already. So a caller that does not close the
// body uses up none of the host's handles.
func receive(request *http.Request, incoming *wasi.IncomingResponse) (*http.Response, error) {
	defer incoming.Drop()
	status := int(incoming.Status())
	response := &http.Response{
		Status:     fmt.Sprint(status, " ", http.StatusText(status)),
		StatusCode: status,
		Proto:      "HTTP/1.1",
		ProtoMajor: 1,
		ProtoMinor: 1,
		Header:     http.Header{},
		Request:    request,
	}
	fields := incoming.Headers()
	defer fields.Drop()
	for _, field := range fields.Entries() {
		response.Header.Add(field.F0, string(field.F1))
	}

	body := incoming.Consume().Ok()
	defer body.Drop()
	stream := body.Stream().Ok()
	defer stream.Drop()
	var chunks []io.Reader
	read := stream.BlockingRead(readSize)
	for ; !read.IsErr(); read = stream.BlockingRead(readSize) {
		chunks = append(chunks, bytes.NewReader(read.Ok()))
		response.ContentLength += int64(len(read.Ok()))
	}
	if read.Err().Tag() != streams.StreamErrorClosed {
		return nil, errors.New(read.Err().LastOperationFailed().ToDebugString())
	}
	response.Body = io.NopCloser(io.MultiReader(chunks...))
	if request.Method == http.MethodHead {
		response.ContentLength = -1
		fmt.Sscan(response.Header.Get("Content-Length"), &response.ContentLength)
	}
	return response, nil
}

func errorOf(code wasi.ErrorCode) error {
	switch code.Tag() {
	case wasi.ErrorCodeHttpRequestDenied:
		return errors.New("the request was denied")
	case wasi.ErrorCodeHttpRequestUriInvalid:
		return errors.New("the URL is malformed")
	case wasi.ErrorCodeHttpRequestBodySize:
		return errors.New("the request's body is too large")
	case wasi.ErrorCodeInternalError:
		return errors.New("the request failed: " + code.InternalError().Some())
	default:
		return fmt.Errorf("the request failed with wasi:http's error code %d", code.Tag())
	}
}
