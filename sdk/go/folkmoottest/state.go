package folkmoottest

import (
	"maps"
	"sync"
)

// state implements host.State.
type state struct {
	lock   sync.Mutex
	values map[string]string // A change replaces the map, so an earlier one can be put back.
}

func (s *state) Get(key string) (string, bool) {
	json, found := s.current()[key]
	return json, found
}

func (s *state) Set(key, json string) {
	s.lock.Lock()
	defer s.lock.Unlock()
	values := map[string]string{}
	maps.Copy(values, s.values)
	values[key] = json
	if json == "null" {
		delete(values, key)
	}
	s.values = values
}

func (s *state) current() map[string]string {
	s.lock.Lock()
	defer s.lock.Unlock()
	return s.values
}

// transact discards what a call changed in these states if it fails, as the real host does.
func transact[Result any](call func() (Result, error), states ...*state) (Result, error) {
	var before []map[string]string
	for _, state := range states {
		before = append(before, state.current())
	}
	result, err := call()
	if err != nil {
		for index, state := range states {
			state.lock.Lock()
			state.values = before[index]
			state.lock.Unlock()
		}
	}
	return result, err
}
