import type { IncomingHttpHeaders } from 'node:http';
import { errorCode, Failure, messageOf } from '../../api/failure.ts';
import { quote } from '../../api/printable.ts';

const MAX_RETRY_AFTER_MS = 3_600_000;
const CERTIFICATE_CODES = /CERT|UNABLE_TO_VERIFY|INVALID_CA|INVALID_PURPOSE|PATH_LENGTH_EXCEEDED/;

/** `Retry-After` is a number of seconds or a date. */
export function retryAfterMs(header: string | undefined, now = Date.now()): number {
  const ms = /^[0-9]+$/.test(header ?? '') ? Number(header) * 1000 : Date.parse(header ?? '') - now;
  return Math.min(Math.max(ms || 0, 0), MAX_RETRY_AFTER_MS);
}

export function statusFailure(source: string, status: number, headers: IncomingHttpHeaders): Failure {
  const answered = `${source} answered ${status}`;
  const waitMs = retryAfterMs(String(headers['retry-after']));
  // GitHub signals some of its rate limits with 403.
  if (status === 429 || (status === 403 && (waitMs > 0 || headers['x-ratelimit-remaining'] === '0'))) {
    return new Failure('RateLimited', `${answered}: too many requests; the pull will be tried again`, waitMs);
  }
  if (status === 401 || status === 403) {
    return new Failure(
      'AuthenticationRequired',
      `${answered}: the repository is private or does not exist; check source.url, which must be public`,
    );
  }
  if (status === 404 || status === 410 || status === 451) {
    return new Failure('RepositoryNotFound', `${answered}: there is no such repository; check source.url`);
  }
  return new Failure('SourceUnavailable', `${answered}; the pull will be tried again`, waitMs);
}

export function networkFailure(host: string, error: unknown): Failure {
  if (error instanceof Failure) return error;
  const code = errorCode(error) ?? '';
  if (CERTIFICATE_CODES.test(code)) {
    return new Failure(
      'CertificateInvalid',
      `the certificate of ${quote(host)} is not trusted (${code}); ` +
        "if a private CA issued it, add that to the chart's extraCaCertificates",
    );
  }
  return new Failure('SourceUnavailable', `the connection to ${quote(host)} failed: ${messageOf(error) || code}`);
}
