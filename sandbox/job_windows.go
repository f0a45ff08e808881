package sandbox

import (
	"fmt"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// jobName names the job of a command, so that its descendants can find it.
func jobName(pid int) *uint16 {
	return windows.StringToUTF16Ptr(fmt.Sprintf(`Local\acp-bridge-job-%d`, pid))
}

// newJob puts a process in a job that ends when the returned handle is closed.
// The handle may be valid even with an error.
func newJob(pid int) (windows.Handle, error) {
	job, err := windows.CreateJobObject(nil, jobName(pid))
	if err != nil {
		return job, err
	}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	if _, err := windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits))); err != nil {
		return job, err
	}
	process, err := windows.OpenProcess(windows.PROCESS_SET_QUOTA|windows.PROCESS_TERMINATE, false, uint32(pid))
	if err != nil {
		return job, err
	}
	defer closeHandle(process)
	return job, windows.AssignProcessToJobObject(job, process)
}

// resume lets a process run that was created suspended.
func resume(pid int) error {
	snapshot, err := windows.CreateToolhelp32Snapshot(windows.TH32CS_SNAPTHREAD, 0)
	if err != nil {
		return err
	}
	defer closeHandle(snapshot)
	entry := windows.ThreadEntry32{Size: uint32(unsafe.Sizeof(windows.ThreadEntry32{}))}
	for err = windows.Thread32First(snapshot, &entry); err == nil; err = windows.Thread32Next(snapshot, &entry) {
		if int(entry.OwnerProcessID) != pid {
			continue
		}
		thread, err := windows.OpenThread(windows.THREAD_SUSPEND_RESUME, false, entry.ThreadID)
		if err != nil {
			return err
		}
		_, err = windows.ResumeThread(thread)
		closeHandle(thread)
		return err
	}
	return err
}

// awaitEmpty waits until the processes of a terminated job have let go of
// their files.
func awaitEmpty(job windows.Handle) {
	var accounts struct { // JOBOBJECT_BASIC_ACCOUNTING_INFORMATION
		_      [4]int64
		_, _   uint32
		active uint32
		_      uint32
	}
	for deadline := time.Now().Add(killGrace); time.Now().Before(deadline); time.Sleep(pollInterval) {
		err := windows.QueryInformationJobObject(job, windows.JobObjectBasicAccountingInformation,
			uintptr(unsafe.Pointer(&accounts)), uint32(unsafe.Sizeof(accounts)), nil)
		if err != nil || accounts.active == 0 {
			return
		}
	}
}

// nested looks for a job of ours that this process is in. A job is named after
// its first process, which may be any process that is running.
func nested() bool {
	snapshot, err := windows.CreateToolhelp32Snapshot(windows.TH32CS_SNAPPROCESS, 0)
	if err != nil {
		return false
	}
	defer closeHandle(snapshot)
	kernel := windows.NewLazySystemDLL("kernel32.dll")
	openJob, inJob := kernel.NewProc("OpenJobObjectW"), kernel.NewProc("IsProcessInJob")
	const jobObjectQuery = 4

	entry := windows.ProcessEntry32{Size: uint32(unsafe.Sizeof(windows.ProcessEntry32{}))}
	for err = windows.Process32First(snapshot, &entry); err == nil; err = windows.Process32Next(snapshot, &entry) {
		job, _, _ := openJob.Call(jobObjectQuery, 0, uintptr(unsafe.Pointer(jobName(int(entry.ProcessID)))))
		if job == 0 {
			continue
		}
		var inside int32
		_, _, _ = inJob.Call(uintptr(windows.CurrentProcess()), job, uintptr(unsafe.Pointer(&inside)))
		closeHandle(windows.Handle(job))
		if inside != 0 {
			return true
		}
	}
	return false
}

func closeHandle(h windows.Handle) { _ = windows.CloseHandle(h) }
