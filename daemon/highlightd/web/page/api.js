// Send requests to the server, with the stored token.

const REQUEST_TIMEOUT_MS = 8000;

export class ApiError extends Error {
  constructor(code, notice = "") {
    super(code);
    this.code = code;
    this.notice = notice;
  }
}

export async function callApi(name, body, token = localStorage.getItem("token")) {
  let response, result;
  try {
    response = await fetch(`api/remote/${name}`, {
      method: "POST",
      headers: { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) },
      body: JSON.stringify(body),
      signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS),
    });
    result = await response.json(); // A proxy's error page is not JSON, and counts as offline.
  } catch (error) {
    throw new ApiError(["TimeoutError", "AbortError"].includes(error.name) ? "timeout" : "offline");
  }
  if (!response.ok) throw new ApiError(result.error, result.notice);
  return result;
}
