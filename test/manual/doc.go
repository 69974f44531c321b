// Package manual tests what a new user does: installing tenon, and following the README and the pages under docs.
package manual
