package testenv

import (
	"bytes"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// nobody is the user that runs a server if the tests run as root, which PostgreSQL refuses to be.
const nobody = 65534

// serverFolder is like t.TempDir, whose parent only its owner may enter.
func serverFolder(t testing.TB) string {
	t.Helper()
	folder, err := os.MkdirTemp("", "tenon-server-")
	if err == nil && os.Geteuid() == 0 {
		err = os.Chown(folder, nobody, nobody)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(folder) })
	return folder
}

func writeServerFile(t testing.TB, path, text string) {
	t.Helper()
	err := os.WriteFile(path, []byte(text), 0o600)
	if err == nil && os.Geteuid() == 0 {
		err = os.Chown(path, nobody, nobody)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func inFolder(folder, program string, args ...string) *exec.Cmd {
	command := exec.Command(program, args...)
	command.Dir, command.Env = folder, []string{
		"HOME=" + folder,
		"TMPDIR=" + folder,
		"PATH=/usr/bin:/bin:" + filepath.Dir(program),
	}
	if os.Geteuid() == 0 {
		command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	return command
}

func runIn(t testing.TB, folder, program string, args ...string) {
	t.Helper()
	complete(t, inFolder(folder, program, args...))
}

func complete(t testing.TB, command *exec.Cmd) {
	t.Helper()
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", strings.Join(command.Args, " "), err, output)
	}
}

// daemon returns the path of a program that Debian keeps off a normal user's PATH.
func daemon(t testing.TB, name, howToGet string) string {
	t.Helper()
	if _, err := os.Stat("/usr/sbin/" + name); err == nil {
		return "/usr/sbin/" + name
	}
	return Program(t, name, howToGet)
}

func accepts(address string) func() error {
	return func() error {
		conn, err := net.Dial("tcp", address)
		if err != nil {
			return err
		}
		return conn.Close()
	}
}

// serve starts a server, waits until it answers, and has it stopped by a signal when t ends.
func serve(t testing.TB, server *exec.Cmd, stop os.Signal, ping func() error) {
	t.Helper()
	var log bytes.Buffer
	server.Stdout, server.Stderr = &log, &log
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	exited := make(chan error, 1)
	go func() {
		exited <- server.Wait()
		close(exited)
	}()
	t.Cleanup(func() {
		_ = server.Process.Signal(stop) // it may have ended already
		<-exited
	})
	deadline := time.After(time.Minute)
	for err := ping(); err != nil; err = ping() {
		select {
		case status := <-exited:
			t.Fatalf("%s exited (%v): %s", server.Path, status, &log)
		case <-deadline:
			t.Fatalf("%s is not ready after a minute: %v", server.Path, err)
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// H2 runs a Java program from its source, with H2 on the class path and a loopback port to serve as its argument.
func H2(t testing.TB, source string) (address string) {
	t.Helper()
	const jar = "/usr/share/java/h2.jar"
	java := Program(t, "java", "install Debian's default-jre-headless")
	if _, err := os.Stat(jar); err != nil {
		Missing(t, "%v: install Debian's libh2-java", err)
	}
	address = FreeAddress(t)
	_, port, _ := net.SplitHostPort(address)
	server := exec.Command(java, "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Duser.timezone=Europe/Berlin", "-cp",
		jar, source, port)
	serve(t, server, syscall.SIGKILL, accepts(address))
	return address
}
