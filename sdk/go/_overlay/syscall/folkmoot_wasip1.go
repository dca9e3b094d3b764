//go:build wasip1

package syscall

import (
	"internal/stringslite"
	"runtime"
)

// FolkmootReadGrants reads the environment variables and the folders that this instance was given.
func FolkmootReadGrants() {
	for _, entry := range runtime.FolkmootReadEnvironment() {
		name, value, _ := stringslite.Cut(entry, "=")
		Setenv(name, value)
	}

	const firstFolder = 3 // The standard streams come before it.
	var folder prestat
	for fd := int32(firstFolder); fd_prestat_get(fd, &folder) == 0; fd++ {
		name := make([]byte, folder.dir.prNameLen)
		if len(name) > 0 && fd_prestat_dir_name(fd, &name[0], folder.dir.prNameLen) == 0 {
			preopens = append(preopens, opendir{fd: fd, name: string(name)})
		}
	}

	if pwd, _ := Getenv("PWD"); pwd != "" {
		cwd = joinPath("/", pwd)
	} else if len(preopens) > 0 {
		cwd = preopens[0].name
	}
}
